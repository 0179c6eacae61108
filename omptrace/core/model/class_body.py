"""Collects the declarations of an entity class and of its bases."""

import inspect
import keyword
import sys
from dataclasses import replace
from typing import Annotated, Any, ClassVar, get_args, get_origin

from omptrace.core.journal import Site
from omptrace.core.model import types
from omptrace.core.model.declarations import Attribute, Declaration, Event
from omptrace.core.model.entity import Entity
from omptrace.core.model.scan import declaration_sites, refusal

_RESERVED = {*vars(Entity), *inspect.get_annotations(Entity)}
_MISSING = object()


def collect(cls: type) -> dict[str, tuple[Declaration, Site | None]]:
    """Each declaration by its Python name. A subclass may give a new default or a new body."""
    found: dict[str, tuple[Declaration, Site | None]] = {}
    for base in reversed(cls.__mro__):
        if base in (object, Entity):
            continue
        hints, sites = inspect.get_annotations(base), declaration_sites(base)
        for key in {**hints, **vars(base)}:
            value, site = vars(base).get(key, _MISSING), sites.get(key)
            inherited = found[key][0] if key in found else None
            if isinstance(value, Declaration):
                declared: Declaration | None = value
            elif key in hints:
                declared = _annotated(base, key, hints[key], value, site)
            elif isinstance(inherited, Event) and callable(value):
                declared = replace(inherited, implement=value)
            elif isinstance(inherited, Attribute):
                declared = replace(inherited, initial=value)
            else:
                declared = None
            if declared is not None:
                check_name(cls, key, site)
                found[key] = (declared, declared.site or site)
    return found


def check_name(cls: type, key: str, site: Site | None) -> None:
    if key in _RESERVED:
        raise refusal(site, f"every entity already has `{key}`; {cls.__name__} needs another name.")
    if key.startswith(("_", "om_active")) or not key.isidentifier() or keyword.iskeyword(key):
        raise refusal(site, f"{key!r} in {cls.__name__} must be an identifier with no leading _.")


def annotation(hint: Any, scope: dict[str, Any]) -> Any:
    """An annotation as an object, also under `from __future__ import annotations`."""
    return eval(hint, scope) if isinstance(hint, str) else hint


def _annotated(owner: type, key: str, hint: Any, value: Any, site: Site | None) -> Attribute | None:
    scope = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    try:
        kind = annotation(hint, scope)
    except NameError:
        kind = None
    if ClassVar in (kind, get_origin(kind)):
        return None
    label = ""
    if get_origin(kind) is Annotated:
        kind, label = get_args(kind)[:2]
    if not types.is_recordable(kind):
        raise refusal(
            site,
            f"{owner.__name__}.{key} must be a bool, int, float, Time, str or Enum. Declare a "
            "reference to an entity with link(...), and anything else with unrecorded(...).",
        )
    return Attribute(kind, None if value is _MISSING else value, label=str(label))
