"""Lets a test that says `import bank` keep treating bank as one module after it was split into components."""

from collections.abc import Sequence

from ..source import syntax

CLASS = "_WholeModule"

_SOURCE = f'''\
class {CLASS}:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        import sys

        package = __package__.rpartition(".")[0]
        found = filter(None, (sys.modules.get(f"{{package}}.{{name}}") for name in modules))
        object.__setattr__(self, "__name__", f"{{__name__}}.{{alias}}")
        object.__setattr__(self, "_spaces", [vars(module) for module in found])
        object.__setattr__(self, "_homes", {{}})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {{name: value for space in reversed(self._spaces) for name, value in space.items()}}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {{name!r}}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)
'''


def joined(code: str, aliases: Sequence[str], modules: Sequence[str]) -> str:
    """The test code, with each alias standing for all of these modules of the package."""
    made = "".join(f"{alias} = {CLASS}({', '.join(map(_quoted, [alias, *modules]))})\n" for alias in aliases)
    return syntax.below_imports(code, f"{_SOURCE}\n\n{made}")


def _quoted(name: str) -> str:
    return f'"{name}"'
