"""Checks against real OpenM++ output. Each is skipped, with the reason, when that is absent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def kit():
    """The conformance kit: probes, upstream traces, trace files and compare.py."""
    default = Path(__file__).parents[3] / "shared" / "conformance"
    folder = Path(os.environ.get("OMPTRACE_CONFORMANCE", default))
    if not folder.is_dir():
        pytest.skip("no conformance kit: set OMPTRACE_CONFORMANCE to its folder")
    return folder


@pytest.fixture(scope="session")
def openmpp():
    """A checkout of openmpp/main."""
    if "OM_ROOT" not in os.environ:
        pytest.skip("no OpenM++ checkout: set OM_ROOT to one")
    return Path(os.environ["OM_ROOT"])


@pytest.fixture(scope="session")
def compare(kit):
    """What the kit's compare.py says of two csv traces: "same run" or the first difference."""

    def verdict(expected, actual):
        command = [sys.executable, kit / "compare.py", expected, actual]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return (done.stdout + done.stderr).strip()

    return verdict
