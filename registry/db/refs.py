"""References and version numbers: what `name@1` means, and which number comes next."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, literal, select

from ..errors import Advice, NotFoundError
from ..versions import MOST_DIGITS, Bump, number
from . import modules
from .tables import HIGHEST_FIRST, AnyText, components, exports, memberships, newest, pruned

_NEIGHBOURS = 1000
_NUMBER = f"(0|[1-9][0-9]{{0,{MOST_DIGITS - 1}}})"


def resolve(connection: Connection, ref: str, *, yanked: bool = False) -> int:
    """The serial of the version that `ref` means. With `yanked`, a loose reference prefers a yanked one."""
    name, wanted = _parse(connection, ref.strip())
    query = _exporting(name).where(*(part == n for part, n in zip(_PARTS, wanted, strict=False)))
    hidden = query.where(components.c.yanked)
    shown = query if len(wanted) == 3 else query.where(~components.c.yanked)
    for choice in (hidden, shown) if yanked else (shown,):
        if (serial := connection.scalar(choice)) is not None:
            return serial
    if (serial := connection.scalar(hidden)) is not None:
        exact = connection.scalar(select(components.c.id).where(components.c.serial == serial))
        raise NotFoundError(f"Every version that matches {ref} is yanked.", f"Name one exactly: {exact}.")
    raise _missing(connection, name, ".".join(map(str, wanted)))


def expand(connection: Connection, ref: str) -> list[str]:
    """The keys of a module's members if `ref` means a module, or else `ref` itself."""
    module = ref.strip().removesuffix(".*")
    starred = module != ref.strip()
    if not starred and owner(connection, module):
        return [ref]
    listed = select(newest.c.name).where(newest.c.name.in_(modules.keys_under(module)))
    keys = sorted(connection.scalars(listed))
    if starred and not keys:
        hint = "`toolcrib list --modules` shows them."
        raise NotFoundError(f"No module is named {module!r}.", hint).advising(Advice("search"))
    return keys or [ref]


def current(connection: Connection, name: str) -> int | None:
    """The serial of the newest unyanked version of a component, if that version exports `name`."""
    return connection.scalar(_exporting(name).where(newest.c.component.is_not(None)))


def owner(connection: Connection, name: str) -> str | None:
    """The key of the component that exports `name`, or once did."""
    query = _exporting(name).with_only_columns(components.c.name)
    return connection.scalar(query.order_by(None).order_by(*_own_first(name), *_PREFERRED))


def next_version(connection: Connection, name: str, bump: Bump | None) -> str:
    """The bump counts from the newest unyanked version, and steps over every number that was ever used."""
    from semver import Version

    rows = connection.execute(select(*_PARTS, components.c.yanked).where(components.c.name == name))
    stored = [(not row.yanked, Version(row.major, row.minor, row.patch)) for row in rows]
    used = [version for _, version in stored]
    used += map(number, connection.scalars(select(pruned.c.version).where(pruned.c.name == name)))
    if bump in (None, "major") or not stored:
        return str(max(used, default=Version(0)).bump_major())
    base = max(stored)[1]
    same_major = [version for version in used if version.major == base.major]
    if bump == "minor":
        return str(max(same_major).bump_minor())
    return str(max(version for version in same_major if version.minor == base.minor).bump_patch())


_PARTS = (components.c.major, components.c.minor, components.c.patch)
_PREFERRED = (newest.c.component.is_(None), *HIGHEST_FIRST, components.c.name)


def _exporting(name: str) -> Select[Any]:
    joined = exports.join(components, components.c.serial == exports.c.component).outerjoin(
        newest, newest.c.component == components.c.serial
    )
    order = (_PREFERRED[0], *_own_first(name), *_PREFERRED[1:])
    query = select(components.c.serial).select_from(joined).order_by(*order).limit(1)
    module, dot, bare = name.rpartition(".")
    if not dot:
        return query.where(exports.c.name == name)
    is_member = modules.keys_in(module).where(memberships.c.name == components.c.name).exists()
    return query.where(exports.c.name.in_([name, bare]), is_member)


def _own_first(name: str) -> list[ColumnElement[bool]]:
    """Orders a component that is kept under `name` before one that only exports it."""
    return [components.c.name != key for key in dict.fromkeys([name, name.rpartition(".")[2]])]


def _parse(connection: Connection, ref: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(rf"([^@]+)(?:@{_NUMBER}(?:\.{_NUMBER}(?:\.{_NUMBER})?)?)?", ref)
    if not match:
        raise NotFoundError(
            f"{ref!r} is not a reference to a component.", "Write name, name@1, name@1.2.0 or module.name."
        )
    underscored = re.fullmatch(rf"([^@]+)_{_NUMBER}_{_NUMBER}_{_NUMBER}", ref)
    if underscored and owner(connection, ref) is None:
        match = underscored
    return match[1], tuple(int(part) for part in match.groups()[1:] if part)


def _missing(connection: Connection, name: str, version: str) -> NotFoundError:
    known = owner(connection, name)
    if connection.scalar(
        select(pruned.c.hash).where(pruned.c.name == (known or name), pruned.c.version == version)
    ):
        return NotFoundError(
            f"{name}@{version} was pruned.", "Use a later version, or add it again from an export."
        )
    if known:
        ids = select(components.c.id).where(components.c.name == known).order_by(*HIGHEST_FIRST).limit(5)
        return NotFoundError(
            f"{name} has no version {version}.", f"There is {', '.join(connection.scalars(ids))}."
        )
    if connection.scalar(modules.keys_under(name).limit(1)):
        return NotFoundError(
            f"{name} is a module, not a component.", f"`toolcrib list {name}` shows its members."
        ).advising(Advice("show", (name,)))
    near = _namesakes(connection, name.rpartition(".")[2]) or _near(connection, name)
    hint = f"Did you mean {', '.join(near)}?" if near else "Try `toolcrib search` or `toolcrib list`."
    error = NotFoundError(f"No component is named {name!r}.", hint)
    return error if near else error.advising(Advice("search"))


def _namesakes(connection: Connection, bare: str) -> list[str]:
    names = select(exports.c.name).join(newest, newest.c.component == exports.c.component)
    qualified = memberships.c.module + f".{bare}"
    found = names.where(exports.c.name.in_(select(qualified).union(select(literal(bare, AnyText())))))
    return list(connection.scalars(found.order_by(exports.c.name).limit(3)))


def _near(connection: Connection, name: str) -> list[str]:
    """Looks only at its neighbours in the alphabet, so that a typo does not read a large registry whole."""
    from difflib import get_close_matches

    names = select(exports.c.name).join(newest, newest.c.component == exports.c.component).limit(_NEIGHBOURS)
    nearby = {
        *connection.scalars(names.where(exports.c.name >= name).order_by(exports.c.name)),
        *connection.scalars(names.where(exports.c.name < name).order_by(exports.c.name.desc())),
    }
    folded = {each.casefold() for each in nearby}
    close = get_close_matches(name.casefold()[:200], folded) or sorted(
        n for n in folded if name.casefold() in n
    )
    return [each for match in close for each in sorted(nearby) if each.casefold() == match][:3]
