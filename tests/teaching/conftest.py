import textwrap

import pytest


@pytest.fixture
def student(window, qtbot):
    from student import Student

    return Student(window, qtbot)


@pytest.fixture
def lesson_file(tmp_path):
    """Save pages as a lesson. They begin on line 5."""

    def save(pages, model="twirl", name="mine.md"):
        path = tmp_path / "lessons" / name
        path.parent.mkdir(exist_ok=True)
        head = f"# My lesson\n@format 1\n@model {model}\n"
        path.write_text(head + textwrap.dedent(pages), encoding="utf-8")
        return path

    return save
