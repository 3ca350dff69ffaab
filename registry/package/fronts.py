"""A rendered package's `__init__.py` files: its own, one for each module, and that of its tests.

Each name has a line of its own, so that git can merge two exports by keeping the lines of both.
"""

from collections.abc import Collection, Mapping, Sequence

from ..component import Component
from ..graph import dependencies_first
from ..source.parsing import outline
from ..source.syntax import declared_global
from .naming import module_name

_TIER = 25
_HEADING = '"""Verified components. toolcrib wrote this package, which runs without it."""'
_OWN_NAMES = {"__all__", "__getattr__", "__live__", "__name__", "__package__", "__path__", "__spec__"}
_LIVE = """
# Functions rebind these with `global`, so an import here would keep their first values.
__live__ = {{
{entries}}}


def __getattr__(name: str):
    from importlib import import_module

    if name not in __live__:
        raise AttributeError(f"module {{__name__!r}} has no attribute {{name!r}}")
    return getattr(import_module(__live__[name], __name__), name)
"""
_NOT_TESTS = """\
from contextlib import suppress
from importlib import import_module

# These are components, which pytest would take for tests because of their names.
for _file, _name in [
{entries}]:
    for _place in ("..", _file):
        with suppress(AttributeError, TypeError):
            getattr(import_module(_place, __name__), _name).__test__ = False
"""


def holders(members: Sequence[Component]) -> dict[str, Component]:
    """What each name means at the package's front: its first holder, or else the only member that has it."""
    claims: dict[str, list[Component]] = {}
    for member in members:
        for name in member.names:
            claims.setdefault(name, []).append(member)
    found = {}
    for name, claimants in claims.items():
        meant = [member for member in claimants if not member.qualified] or claimants
        if len(meant) == 1:
            found[name] = meant[0]
    return found


def fronts(members: Sequence[Component]) -> dict[str, str]:
    """By path inside the package."""
    files = {module_name(member.key) for member in members}
    offers = {"": {name: holder for name, holder in holders(members).items() if name not in files}}
    submodules: dict[str, set[str]] = {}
    for member in members:
        parts = member.module.split(".")
        if not member.module or parts[0] in files or parts[0] in ("tests", "__init__", "__pycache__"):
            continue
        for depth, part in enumerate(parts):
            parent = ".".join(parts[:depth])
            offers.setdefault(parent, {})
            submodules.setdefault(parent, set()).add(part)
        offers.setdefault(member.module, {}).update(dict.fromkeys(member.names, member))
    tiers = _tiers(members)
    texts = {}
    for module, offered in offers.items():
        path = f"{module.replace('.', '/')}/__init__.py" if module else "__init__.py"
        texts[path] = _front(module, offered, submodules.get(module, ()), tiers)
    return texts


def tests_front(members: Sequence[Component]) -> str:
    entries = ""
    for member in members:
        for name in sorted(member.names):
            if name.startswith(("test", "Test")):
                entries += f'    ("..{module_name(member.key)}", "{name}"),\n'
    return _NOT_TESTS.format(entries=entries) if entries else ""


def _tiers(members: Sequence[Component]) -> dict[str, int]:
    """A long chain is imported from its far end, a tier at a time, to stay inside the recursion limit."""
    depths: dict[str, int] = {}
    for member in dependencies_first({member.key: member for member in members}, lenient=True):
        depths[member.key] = max((depths.get(pin.name, 0) + 1 for pin in member.pins), default=0)
    return {key: depth // _TIER for key, depth in depths.items()}


def _front(
    module: str, offered: Mapping[str, Component], submodules: Collection[str], tiers: Mapping[str, int]
) -> str:
    up = "." * (len(module.split(".")) + 1) if module else "."
    files = {name: module_name(holder.key) for name, holder in offered.items() if name not in _OWN_NAMES}
    names = sorted(files, key=lambda name: (tiers[offered[name].key], files[name], name))
    lines = [f'"""The module {module}."""' if module else _HEADING, ""]
    live = ""
    for name in names:
        if name in submodules:
            # As with a function `slugify` in a module `slugify`.
            lines.append(f"from .{name} import __all__  # Imported later, the module would hide the name.")
        if _is_rebound(offered[name], name) and name not in submodules:
            lines.append(f"from {up} import {files[name]}")
            live += f'    "{name}": "{up}{files[name]}",\n'
        else:
            lines.append(f"from {up}{files[name]} import {name}")
    public = "".join(f'    "{name}",\n' for name in sorted(names) if not name.startswith("_"))
    lines += ["", "# Each name has a line of its own,", "# so that git can merge two exports."]
    lines += [f"__all__ = [\n{public}]", ""]
    return "\n".join(lines) + (_LIVE.format(entries=live) if live else "")


def _is_rebound(component: Component, name: str) -> bool:
    source = component.source_code
    return "global" in source and name in declared_global(outline(source))
