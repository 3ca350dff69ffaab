"""Which import a bare name stands for."""

import ast
import collections.abc
import datetime
import math
import sys
import typing

from .syntax import outline

VALUES = {
    "collections": "Counter OrderedDict ChainMap defaultdict deque namedtuple",
    "datetime": "date datetime timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pathlib": "Path",
    "pytest": "approx raises",
    "unittest": "TestCase",
    "unittest.mock": "MagicMock Mock mock_open patch",
}
"""Names that a test may use without importing them, and without meaning its subject."""

_OTHERS = {
    "abc": "ABC abstractmethod",
    "bisect": "bisect_left bisect_right insort",
    "contextlib": "contextmanager suppress",
    "copy": "deepcopy",
    "dataclasses": "asdict astuple dataclass field",
    "enum": "Enum Flag IntEnum StrEnum auto",
    "functools": "cache cached_property cmp_to_key lru_cache partial reduce total_ordering wraps",
    "heapq": "heapify heappop heappush nlargest nsmallest",
    "itertools": "accumulate chain combinations groupby islice pairwise permutations product zip_longest",
    "math": " ".join(name for name in dir(math) if len(name) > 2) + " pi",
    "operator": "attrgetter itemgetter",
    "collections.abc": " ".join(collections.abc.__all__).replace(" Set ", " "),
    "typing": " ".join(name for name in typing.__all__ if name[0].isupper()),
}
_HOMES = {name: module for module, names in reversed((VALUES | _OTHERS).items()) for name in names.split()}


def import_for(name: str, source: str, *, values_only: bool = False) -> str:
    """The import line that a free `name` in `source` needs, or "" if the standard library has none."""
    attributes = {
        node.attr
        for node in ast.walk(outline(source))
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == name
    }
    is_module = bool(attributes) and (name in sys.stdlib_module_names or name == "pytest")
    if is_module and (name != "datetime" or all(hasattr(datetime, attribute) for attribute in attributes)):
        return "import urllib.parse" if name == "urllib" else f"import {name}"
    home = _HOMES.get(name, "")
    return f"from {home} import {name}" if home and (home in VALUES or not values_only) else ""
