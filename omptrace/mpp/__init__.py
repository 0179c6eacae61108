"""The OpenM++ front end: opens a model folder as it is, by translating it to the model API."""

import sys
from pathlib import Path

from omptrace.core.model.model import Model
from omptrace.mpp.assembly import assemble

_RECURSION_LIMIT = 5000  # A sum of several hundred terms is as many levels of syntax.


def load(folder: Path, *, scenario: Path | None = None, output_folder: Path | None = None) -> Model:
    """Translate a model. If it cannot be run faithfully, one InputError gives every reason.

    `scenario` is a folder of parameter files, or the name of one under `parameters`. The model's
    own output files go to `output_folder`, and are discarded if there is none.
    """
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        return assemble(folder.resolve(), scenario, output_folder)
    finally:
        sys.setrecursionlimit(limit)
