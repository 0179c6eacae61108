"""Where the shipped examples, lessons and icons are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

# A wheel holds them inside the package; a checkout has them beside it.
RESOURCES = PACKAGE / "resources"
if not RESOURCES.is_dir():
    RESOURCES = PACKAGE.parent / "resources"
