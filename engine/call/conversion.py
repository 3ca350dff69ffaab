"""Makes JSON values into the types that a callee's annotations name.

This file's text is sent into the sandbox, where those types exist, so it imports only the standard library.
"""

import dataclasses
import enum
import inspect
import sys
import types
import typing
from collections import abc, deque
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any
from uuid import UUID

TAG = "__type__"
"""The key with which a JSON object names its class."""

_JSON = (dict, list, str, int, float, bool)
_COLLECTIONS = (list, set, frozenset, deque, tuple)
_FROM_TEXT: dict[type, Callable[[str], object]] = {
    Decimal: Decimal,
    Fraction: Fraction,
    Path: Path,
    UUID: UUID,
    bytes: str.encode,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
}


class _UnfitError(Exception):
    """A value cannot be of the type."""


class _AmbiguousError(Exception):
    """A value can be read in more than one way."""


def converting(callee: Callable[..., Any], tops: list[str], tagged: Mapping[str, Any]) -> Callable[..., Any]:
    """`callee`, taking JSON. `tops` are the components' modules, `tagged` the classes that arguments name."""

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = inspect.signature(callee).bind(*args, **kwargs)
        except (TypeError, ValueError):
            return callee(*args, **kwargs)  # Python's own message is the best.
        try:
            _Converter(tops, tagged, strict=False).fill(callee, bound, "")
        except (_UnfitError, _AmbiguousError) as error:
            raise TypeError(f"argument {error}") from None
        return callee(*bound.args, **bound.kwargs)

    return call


class _Converter:
    """Python does not enforce annotations, so a plain value of the wrong type is let by.

    Only to choose among the members of a union is it `strict`. `at` is a value's place, for messages.
    """

    def __init__(self, tops: list[str], tagged: Mapping[str, Any], *, strict: bool) -> None:
        self._tops, self._tagged, self._strict = tops, tagged, strict

    def fill(self, callee: Any, bound: inspect.BoundArguments, prefix: str) -> None:
        for name, value in bound.arguments.items():
            parameter = bound.signature.parameters[name]
            hint = _resolved(parameter.annotation, _declarer(callee, name))
            if parameter.kind is parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(self._items(list(value), [hint] * len(value), prefix + name))
            elif parameter.kind is parameter.VAR_KEYWORD:
                bound.arguments[name] = {k: self.convert(v, hint, prefix + k) for k, v in value.items()}
            else:
                bound.arguments[name] = self.convert(value, hint, prefix + name)

    def convert(self, value: Any, hint: Any, at: str) -> Any:
        """The very same object if nothing in it needs converting."""
        hint = _unwrapped(hint)
        kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if kind in (typing.Union, types.UnionType):
            return self._one_of(value, parts, at)
        if kind is typing.Literal:
            return self._literal(value, parts, at)
        if _is_tagged(value) and (named := self._named(value[TAG], kind, at)):
            return self._instance({key: item for key, item in value.items() if key != TAG}, named, at)
        if _takes_anything(kind):
            # The value may still hold objects that name their class.
            return self._container(value, object, (), at) if self._tagged else value
        if typing.is_typeddict(kind):
            return self._typed_dict(value, kind, at)
        return self._of_class(value, kind, parts, at)

    def _of_class(self, value: Any, kind: type, parts: tuple[Any, ...], at: str) -> Any:
        if type(value) in _JSON and not isinstance(value, kind):
            if issubclass(kind, enum.Enum):
                return _member(value, kind, at)
            if self._is_own(kind):
                return self._instance(value, kind, at)
            if kind in _FROM_TEXT and (isinstance(value, str) or kind in (Decimal, Fraction)):
                return _built(lambda: _FROM_TEXT[kind](str(value)), kind, at)
        return self._checked(self._container(value, kind, parts, at), kind, at)

    def _checked(self, value: Any, kind: type, at: str) -> Any:
        fits = isinstance(value, kind) or (kind is float and type(value) is int)
        if self._strict and not fits:
            raise _UnfitError(f"{at}: {_brief(value)} is no {kind.__name__}")
        return value

    def _container(self, value: Any, kind: type, parts: tuple[Any, ...], at: str) -> Any:
        if type(value) is dict:
            key_hint, item_hint = parts if len(parts) == 2 and issubclass(kind, Mapping) else (Any, Any)
            keys = [self._key(key, key_hint, at) for key in value]
            items = [self.convert(item, item_hint, f"{at}[{key!r}]") for key, item in value.items()]
            is_same = _same(keys, value) and _same(items, value.values())
            return value if is_same else dict(zip(keys, items, strict=True))
        if type(value) not in (list, tuple):
            return value
        items = self._items(value, self._item_hints(len(value), kind, parts, at), at)
        wanted = {abc.Set: set, abc.MutableSet: set}.get(kind, kind)
        if type(value) is list and wanted in _COLLECTIONS and wanted is not list:
            return _built(lambda: wanted(items), wanted, at)
        return value if _same(items, value) else type(value)(items)

    def _item_hints(self, count: int, kind: type, parts: tuple[Any, ...], at: str) -> list[Any]:
        if kind is not tuple or not parts or parts[-1] is ...:
            return [parts[0] if parts else Any] * count
        if len(parts) == count:
            return list(parts)
        if self._strict or any(map(self._mentions_own, parts)):
            raise _UnfitError(f"{at}: it takes {len(parts)} items, not {count}")
        return [Any] * count

    def _items(self, values: Any, hints: list[Any], at: str) -> list[Any]:
        return [self.convert(value, hints[index], f"{at}[{index}]") for index, value in enumerate(values)]

    def _key(self, key: Any, hint: Any, at: str) -> Any:
        """JSON has only text for keys."""
        if _unwrapped(hint) is int and isinstance(key, str) and key.removeprefix("-").isdecimal():
            return int(key)
        return self.convert(key, hint, at)

    def _literal(self, value: Any, choices: tuple[Any, ...], at: str) -> Any:
        for choice in choices:
            if isinstance(choice, enum.Enum) and value in (choice.name, choice.value):
                return choice
        if self._strict and value not in choices:
            raise _UnfitError(f"{at}: {_brief(value)} is not {' or '.join(map(repr, choices))}")
        return value

    def _typed_dict(self, value: Any, kind: Any, at: str) -> Any:
        if not isinstance(value, dict):
            return self._checked(value, dict, at)
        fields = kind.__annotations__
        if self._strict and not kind.__required_keys__ <= value.keys() <= fields.keys():
            raise _UnfitError(f"{at}: {kind.__name__} has the keys {', '.join(fields)}")
        items = [self.convert(v, _resolved(fields.get(k, Any), kind), f"{at}.{k}") for k, v in value.items()]
        return value if _same(items, value.values()) else dict(zip(value, items, strict=True))

    def _one_of(self, value: Any, members: tuple[Any, ...], at: str) -> Any:
        if value is None and (types.NoneType in members or not self._strict):
            return None
        members = tuple(member for member in members if member is not types.NoneType)
        if len(members) == 1:
            return self.convert(value, members[0], at)
        fitting, problems = self._readings(value, members, at)
        if any(reading is value for reading in fitting):
            return value
        has_own = any(map(self._mentions_own, members))
        if has_own and len({repr(reading) for reading in fitting}) > 1 and not _is_tagged(value):
            raise _AmbiguousError(_choice_between(fitting, at))
        if fitting:
            return fitting[0]
        if self._strict or (has_own and type(value) in _JSON):
            raise _UnfitError("; ".join(dict.fromkeys(problems)))
        return value

    def _readings(self, value: Any, members: tuple[Any, ...], at: str) -> tuple[list[Any], list[str]]:
        strict = _Converter(self._tops, self._tagged, strict=True)
        fitting, problems = [], []
        for member in members:
            try:
                fitting.append(strict.convert(value, member, at))
            except _UnfitError as error:
                problems.append(str(error))
        return fitting, problems

    def _named(self, name: Any, kind: Any, at: str) -> type | None:
        """The class that a tag names. None where the tag is mere data, as in a plain dict."""
        if _takes_anything(kind):
            named = self._tagged.get(str(name))
            return named if isinstance(named, type) else None
        if self._is_own(kind) and not typing.is_typeddict(kind):
            for candidate in (*_family(kind), self._tagged.get(str(name))):
                if isinstance(candidate, type) and candidate.__name__ == name and issubclass(candidate, kind):
                    return candidate
            raise _UnfitError(f"{at}: {name!r} is not {kind.__name__} or a subclass of it")
        return None

    def _instance(self, value: Any, kind: type, at: str) -> Any:
        if inspect.isabstract(kind):
            raise _UnfitError(f'{at}: {kind.__name__} is abstract. Add "{TAG}" with the name of a subclass')
        is_record = hasattr(kind, "_fields")
        if issubclass(kind, (*_JSON, *_COLLECTIONS)) and not is_record:
            return _built(lambda: kind(value), kind, at)
        signature = _built(lambda: inspect.signature(kind), kind, at)
        wanted = (
            f"{kind.__name__} takes an object with the keys {', '.join(signature.parameters) or '(none)'}"
        )
        if not isinstance(value, dict) and not (is_record and isinstance(value, list)):
            raise _UnfitError(f"{at}: {wanted}, not {_brief(value)}")
        try:
            bound = signature.bind(**value) if isinstance(value, dict) else signature.bind(*value)
        except TypeError as error:
            raise _UnfitError(f"{at}: {wanted} ({error})") from None
        self.fill(kind, bound, f"{at}.")
        return _built(lambda: kind(*bound.args, **bound.kwargs), kind, at)

    def _is_own(self, kind: type) -> bool:
        return kind.__module__.partition(".")[0] in self._tops

    def _mentions_own(self, hint: Any) -> bool:
        hint = _unwrapped(hint)
        kind = typing.get_origin(hint) or hint
        if isinstance(kind, type) and self._is_own(kind) and not typing.is_typeddict(kind):
            return True
        # An alias inside it may lead back here.
        parts = [part for part in typing.get_args(hint) if not hasattr(part, "__value__")]
        return any(map(self._mentions_own, parts))


def _declarer(callee: Any, name: str) -> Any:
    """Whose module gives meaning to a parameter's annotation. A class may inherit the parameter."""
    if not isinstance(callee, type):
        return inspect.unwrap(callee)
    if dataclasses.is_dataclass(callee):
        return next((base for base in callee.__mro__ if name in inspect.get_annotations(base)), callee)
    return callee.__init__ if inspect.isfunction(callee.__init__) else callee


def _resolved(annotation: Any, declarer: Any) -> Any:
    """One at a time, so that an annotation that cannot be evaluated costs only its own parameter."""
    if annotation is inspect.Parameter.empty:
        return Any
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, vars(sys.modules[declarer.__module__]))["it"]
    except Exception:  # Any code may be in an annotation.
        return Any


def _unwrapped(hint: Any) -> Any:
    """What an alias, a NewType, an InitVar or a bounded type variable stands for."""
    if isinstance(hint, dataclasses.InitVar):
        return _unwrapped(hint.type)
    for attribute in ("__value__", "__supertype__", "__bound__"):
        if not isinstance(hint, type) and (inner := getattr(hint, attribute, None)):
            return _unwrapped(inner)
    return hint


def _member(value: Any, kind: type[enum.Enum], at: str) -> enum.Enum:
    found = set()
    for name, member in kind.__members__.items():
        as_json = list(member.value) if isinstance(member.value, tuple) else member.value
        if value in (name, f"{kind.__name__}.{name}", as_json):
            found.add(member)
    if len(found) > 1:
        raise _AmbiguousError(_choice_between(sorted(found, key=lambda member: member.name), at))
    if found:
        return found.pop()
    # A number that is the key of an object arrives as text.
    is_number = isinstance(value, str) and value.removeprefix("-").isdecimal()
    try:
        return kind(int(value) if is_number else value)
    except (ValueError, TypeError):
        names = ", ".join(kind.__members__)
        raise _UnfitError(f"{at}: {_brief(value)} is no name or value of {kind.__name__} ({names})") from None


def _choice_between(readings: list[Any], at: str) -> str:
    if all(isinstance(reading, enum.Enum) for reading in readings):
        spellings = [f'"{type(member).__name__}.{member.name}"' for member in readings]
        return f"{at} is ambiguous. Write {' or '.join(spellings)}"
    choices = " or ".join(map(_brief, readings))
    return f'{at} is ambiguous: it may be {choices}. Add "{TAG}" to each object, with the name of its class'


def _built(build: Callable[[], Any], kind: type, at: str) -> Any:
    try:
        return build()
    except Exception as error:  # A constructor may refuse its arguments in any way.
        raise _UnfitError(
            f"{at}: no {kind.__name__} can be made of it ({type(error).__name__}: {error})"
        ) from None


def _family(kind: type) -> list[type]:
    found = [kind]
    for member in found:
        found += member.__subclasses__()
    return found


def _takes_anything(kind: Any) -> bool:
    """Whether no value can be told not to be of it."""
    return kind in (Any, object) or not isinstance(kind, type) or getattr(kind, "_is_protocol", False)


def _is_tagged(value: Any) -> bool:
    return isinstance(value, dict) and TAG in value


def _same(new: abc.Iterable[Any], old: abc.Iterable[Any]) -> bool:
    return all(one is other for one, other in zip(new, old, strict=True))


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
