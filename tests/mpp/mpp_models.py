"""Small OpenM++ model folders, written on the spot."""

import re
from pathlib import Path
from typing import NamedTuple

from omptrace.core.engine.options import RunOptions
from omptrace.core.journal import Op
from omptrace.debugger.loading import open_journal

HERE = Path(__file__).parent
HOST = (HERE / "host.mpp").read_text(encoding="utf-8")
_FRAMEWORK = """
languages {{ EN }};
use "common.ompp";
use "calendar/leapless.ompp";
use "random/random_{generator}.ompp";
use "case_based/case_based_lcg41.ompp";
use "case_based/case_based_common.ompp";
use "case_based/case_based_scaling_none.ompp";
void Simulation_start(case_info &) {{}}
void Simulation_end(case_info &) {{}}
"""
_HEADER = """#pragma once
#include <deque>
#include <functional>
#include <memory>
#include <queue>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>
#include "omc/microdata_csv.h"
typedef std::string std_string;
typedef std::vector<int> Notes;
struct case_info {};
case_info *CaseInfo(case_info *info = nullptr, bool reset = false);
"""
_VALUES = "parameters { long long SimulationSeed = 1; long long SimulationCases = 1; };"


def write_model(folder, code, files=None, generator="lcg41"):
    """A case-based model of one case. `files` are by their path in the folder."""
    contents = {
        "code/Model.mpp": code,
        "code/ompp_framework.ompp": _FRAMEWORK.format(generator=generator),
        "code/custom_early.h": _HEADER,
        "code/custom.h": "void SimulateEvents();\n",
        "parameters/Default/Framework.odat": _VALUES,
    }
    for name, content in (contents | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def hosted(folder, statements, definitions="", **options):
    """The model of host.mpp, with the statements from line 1 of Run.mpp."""
    files = {"code/Run.mpp": f"{definitions}void Probe::Run() {{ {statements}\n}}\n"}
    files["parameters/Default/Host.dat"] = (HERE / "host.dat").read_bytes()
    return write_model(folder, HOST, files | options.pop("files", {}), **options)


def texts(journal, op):
    return [journal.text(journal.row(number)) for number in journal.rows_of(op)]


def logged(target, **options):
    """What a run writes to its log, on one line, and then its error if it has one."""
    journal = open_journal(target, RunOptions(**options))
    return " ".join(texts(journal, Op.NOTE) + texts(journal, Op.ERROR))


class Case(NamedTuple):
    name: str
    definitions: str
    statements: str
    expected: str


def cpp_cases():
    """A case is "//// name", any definitions and "// ----", statements, and "//=> output"."""
    for path in sorted((HERE / "cpp_cases").glob("*.cpp")):
        for part in re.split("(?m)^//// ", path.read_text(encoding="utf-8"))[1:]:
            name, _, rest = part.partition("\n")
            code, _, expected = rest.partition("//=> ")
            definitions, _, statements = code.rpartition("// ----\n")
            yield Case(name, definitions, statements, expected.strip())
