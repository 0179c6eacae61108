"""Whichever engine a run takes, and whenever it changes, it is the same run."""

import _thread
import json
import os
import shutil
import threading
from dataclasses import replace

import pytest
from mpp_models import write_model

from omptrace.core.engine.kernel import Observer
from omptrace.core.engine.options import RunOptions
from omptrace.core.engine.recorder import Detail
from omptrace.core.errors import InputError
from omptrace.core.journal import Journal, Status
from omptrace.debugger import long_run
from omptrace.debugger.between_cases import StateWatch
from omptrace.debugger.compiling import Compilation, contents, verify
from omptrace.debugger.loading import load_model, start_run
from omptrace.debugger.long_run import LongRun
from omptrace.debugger.search import recording_apart
from omptrace.debugger.tabulation.tabulation import Tabulation
from omptrace.mpp.compiling import cache

MODEL = """
parameters { int Trouble; };
entity P { int n; TIME next; event timeHop, Hop; void Start(); };
table P Hops { { unit, duration(), value_out(n), variance(duration()) } };
void P::Start() { initialize_attributes(); time = 0; age = 0; enter_simulation(); }
TIME P::timeHop() { return Trouble == 4 && n == 3 ? -1.0 : WAIT(RandUniform(1)); }
void P::Hop() {
    double unset; int cells[2] = {0, 0};
    if (++n == 9) { exit_simulation(); return; }
    if (GetCaseID() < 150) return;
    if (Trouble == 1 && n == 2) n += unset > 1;
    if (Trouble == 2) n += cells[n];
    while (Trouble == 3) cells[0] = 1 - cells[0];
}
void CaseSimulation(case_info &) { auto p = new P(); p->Start(); SimulateEvents(); }
"""
UNSET, OUT_OF_BOUNDS, ENDLESS, IN_THE_PAST = 1, 2, 3, 4
OPTIONS = RunOptions({"SimulationCases": 200}, compiler="gcc", closes_tables=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    values = {"parameters/Default/Model.dat": "parameters { int Trouble = 0; };"}
    folder = write_model(tmp_path_factory.mktemp("Hopping"), MODEL, values)
    assert started(folder, "compiled").is_compiled
    return folder


def started(folder, engine, **settings):
    options = replace(OPTIONS, engine=engine, settings=OPTIONS.settings | settings)
    return LongRun(start_run(folder, options))


def whole(chunks):
    return contents(next(Journal(chunks).chunks()))


def until_compiled(run, monkeypatch):
    """Let the run find that compiling pays, and wait for the child to verify it."""
    monkeypatch.setattr(long_run, "SECONDS_BEFORE_COMPILING", 0.0)
    monkeypatch.setattr(long_run, "SECONDS_WORTH_VERIFYING", -1.0)
    monkeypatch.setattr(long_run, "SECONDS_WORTH_COMPILING", -1.0)
    yield from run.chunks(10)
    compilation = Compilation.of(run.run)
    assert compilation.is_wanted
    try:
        compilation.wait()
    except InputError:
        assert compilation.failure


class Cases(Observer):
    count = 0

    def case_beginning(self):
        self.count += 1


@pytest.mark.parametrize(
    ("engine", "seconds_a_step", "workers", "is_shared"),
    [
        ("python", 1e-4, None, True),
        ("python", 1e-7, None, False),  # Rows are made faster than they can be passed on.
        ("python", 1e-7, 2, True),
        ("auto", 1e-4, None, False),  # One process would compile it.
    ],
)
def test_cases_are_shared_out_unasked_only_if_that_saves_time(
    folder, monkeypatch, engine, seconds_a_step, workers, is_shared
):
    def sample(run):
        run.advance(100)
        return seconds_a_step

    monkeypatch.setattr(recording_apart, "_seconds_a_step", sample)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    options = RunOptions({"SimulationCases": 1_000_000}, compiler="gcc", engine=engine)
    assert recording_apart.RecordingApart(str(folder), options, workers).is_possible() is is_shared


def test_auto_changes_engine_in_mid_run_and_nothing_shows(folder, monkeypatch):
    def recorded(run, waiting):
        run.observers.append(cases := Cases())
        chunks = list(run.chunks(300, 70))
        run.set_detail(Detail.FAULTS)
        chunks += run.chunks(200, 70)
        run.set_detail(Detail.ALL)
        chunks += waiting(run)
        assert not run.is_compiled
        return whole([*chunks, *run.chunks()]), cases.count

    plain, auto = (started(folder, engine, SimulationSeed=7) for engine in ("python", "auto"))
    expected = recorded(plain, lambda run: run.chunks(10))
    assert recorded(auto, lambda run: until_compiled(run, monkeypatch)) == expected
    assert auto.is_compiled and not plain.is_compiled
    assert started(folder, "auto", SimulationSeed=7).is_compiled
    assert not started(folder, "auto", SimulationSeed=8).is_compiled  # It has not been verified.


@pytest.mark.parametrize("detail", Detail)
def test_auto_changes_engine_at_a_case_if_cases_are_independent(folder, monkeypatch, detail):
    def recorded(run):
        run.observers.append(cases := Cases())
        run.set_detail(detail)
        return [contents(each) for each in run.chunks(batch=100)], cases.count

    plain, compiled = started(folder, "python"), type(started(folder, "compiled").run)
    begun = []

    class Watched(compiled):
        def open_case(self):
            super().open_case()
            begun.append(self.case_id)

    def run_class(compilation):
        compilation.is_wanted = True
        return Watched if auto and auto.steps > 850 else None

    auto = None
    monkeypatch.setattr(Compilation, "run_class", run_class)
    auto = started(folder, "auto")
    assert recorded(auto) == recorded(plain)
    assert begun == list(range(100, 200))


def test_a_run_that_needs_the_interpreter_goes_on_there_and_says_so(folder):
    run = started(folder, "compiled", Trouble=UNSET)
    chunks = list(run.chunks(batch=500))
    assert whole(chunks) == whole(started(folder, "python", Trouble=UNSET).chunks())
    assert "was interpreted" in Journal(chunks).info.notes[-1]


@pytest.mark.parametrize(("trouble", "line"), [(OUT_OF_BOUNDS, 12), (IN_THE_PAST, 6)])
def test_an_error_has_the_same_words_and_line(folder, trouble, line):
    run = started(folder, "compiled", Trouble=trouble)
    journal = Journal(run.chunks())
    assert run.is_compiled and f"(Model.mpp:{line})" in journal.texts[-1]
    assert whole(journal.chunks()) == whole(started(folder, "python", Trouble=trouble).chunks())


def test_ctrl_c_stops_an_endless_loop_in_compiled_code(folder):
    run = started(folder, "compiled").run
    run = type(run)(run.model, replace(OPTIONS, settings=OPTIONS.settings | {"Trouble": ENDLESS}))
    run.advance(1300)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        run.advance(1000)
    assert run.status is Status.FAILED
    assert "(Model.mpp:13)" in run.drain().texts[-1]


def test_tables_are_the_same_compiled_and_cases_still_run_apart(folder):
    jobs = [
        Tabulation(folder, replace(OPTIONS, engine=engine), workers=workers)
        for engine, workers in (("python", 2), ("compiled", 2))
    ]
    first, second = (job.run().results["Hops"].values for job in jobs)
    assert first.tobytes() == second.tobytes()
    assert not jobs[1].shared


def test_a_variance_has_the_same_last_digits_in_both_engines(folder):
    options = replace(OPTIONS, settings={"SimulationCases": 1500})
    jobs = [
        Tabulation(folder, replace(options, engine=e), workers=1) for e in ("python", "compiled")
    ]
    first, second = (job.run().results["Hops"].values for job in jobs)
    assert first.tobytes() == second.tobytes()


def test_what_a_case_leaves_behind_looks_the_same_in_both_engines(folder):
    model, found = load_model(folder, OPTIONS), []
    for engine in ("python", "compiled"):
        watch = StateWatch(model, replace(OPTIONS, engine=engine, case_count=5))
        list(watch.run.chunks())
        found.append(watch.fingerprint)
    assert found[0] and found[0] == found[1]


def test_compiled_code_that_gives_another_run_is_not_trusted(folder):
    class Drifting(type(started(folder, "compiled").run)):
        def drain(self):
            self.streams.restart(5)
            return super().drain()

    with pytest.raises(InputError, match="another run"):
        verify(load_model(folder, OPTIONS), OPTIONS, Drifting)


def test_with_no_compiler_auto_says_what_would_help_and_compiled_fails(
    folder, tmp_path, monkeypatch, cli
):
    monkeypatch.setenv("OMPTRACE_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", str(tmp_path / "none"))
    done = cli("run", folder, "--engine", "compiled", "--json")
    if done.status == 0:
        assert json.loads(done.out)["complete"]
        pytest.skip("this platform's compiler is not chosen by CC, or ziglang is installed")
    assert done.status == 2 and "pip install ziglang" in done.err
    run = started(folder, "auto")
    journal = Journal([*run.chunks(10), *until_compiled(run, monkeypatch), *run.chunks()])
    assert journal.status is Status.FINISHED
    assert ["pip install ziglang" in note for note in journal.info.notes] == [True]


def test_an_edit_gives_another_module_but_a_parameter_does_not(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")

    def name():
        return cache.CachedModule(start_run(copy, OPTIONS)).name

    first = name()
    (copy / "parameters/Default/Model.dat").write_text("parameters { int Trouble = 9; };")
    assert name() == first
    (copy / "code/Model.mpp").write_text(MODEL.replace("== 9", "== 8"))
    assert name() != first


def test_the_cache_drops_its_oldest_files(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("OMPTRACE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 15_000)
    module = cache.CachedModule(start_run(folder, OPTIONS))
    for name in ("om_old", "built"):
        (tmp_path / name).write_bytes(bytes(10_000))
    os.utime(tmp_path / "om_old", (1, 1))
    module.store(tmp_path / "built")
    assert set(tmp_path.iterdir()) == {module.library, module.checksum}


def test_a_damaged_library_is_never_loaded_and_is_built_again(folder, tmp_path, monkeypatch):
    sound = cache.CachedModule(start_run(folder, OPTIONS))
    for file in sound.folder.glob(f"{sound.name}.*"):
        shutil.copy(file, tmp_path)
    monkeypatch.setenv("OMPTRACE_CACHE", str(tmp_path))
    library, good = tmp_path / sound.library.name, sound.library.read_bytes()
    for damaged in (good[:-1] + bytes([good[-1] ^ 1]), good[: len(good) // 4]):
        library.write_bytes(damaged)
        assert not started(folder, "auto").is_compiled
    assert started(folder, "compiled").is_compiled


def test_what_cannot_be_compiled_is_refused(folder, cli):
    assert "only for OpenM++" in cli("run", "hazards", "--engine", "compiled").err
    assert "--ties" in cli("run", folder, "--engine", "compiled", "--ties", "fifo").err
    assert "expected one of" in cli("run", folder, "--engine", "fast").err
