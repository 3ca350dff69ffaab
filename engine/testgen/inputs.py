"""Makes up scripts with no model, from type hints and the module's own literals, and by variation."""

import ast
import keyword
import random
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from ...registry.source import syntax
from ...registry.source.syntax import Definition, Parameter, last_name
from ..call.variation import varied
from ..verifier.confined.describe import show
from .scripts import Script, is_literal
from .subjects import Callee, list_constants, read_subject

# The types that are tried for a parameter with no hint, the likeliest first.
_GUESSES: dict[str, object] = {"int": 0, "str": "", "list[int]": [], "list[str]": [], "float": 0.0}
_GUESSES |= {"list[list[int]]": [], "dict[str, int]": {}, "list[float]": [], "list[tuple[int, int]]": []}
_GUESSES |= {"tuple[int, int]": (), "dict[str, list[str]]": {}, "Callable": len, "datetime": datetime.min}
_TEXTS = ["abc", "Hello, World!", "one two three", "level", "2024", "a1 B2", " Two  Words ", "x_y-z.txt"]
_SAMPLES = {
    "bool": ["True", "False"],
    "bytes": ["b'abc'", "b'\\x00\\xff'"],
    "float": ["0.5", "1.0", "2.5", "-1.5", "10.25", "99.99"],
    "date": ["date(2024, 2, 29)", "date(2023, 12, 31)", "date(2021, 6, 7)"],
    "datetime": ["datetime(2024, 2, 29, 9, 30)", "datetime(2023, 12, 31, 23, 59, 59)"],
    "timedelta": ["timedelta(seconds=90)", "timedelta(days=2, hours=3)", "timedelta(0)"],
    "decimal": ["Decimal('19.99')", "Decimal('0.5')", "Decimal('100')"],
    "callable": ["lambda x: x * 2", "lambda x: x > 2", "lambda a, b: a + b", "lambda: 1", "len"],
}
_CONTAINERS: dict[str, str] = dict.fromkeys(("list", "sequence", "iterable", "collection"), "[%s]")
_CONTAINERS |= {"iterator": "iter([%s])", "tuple": "(%s)", "set": "{%s}", "frozenset": "frozenset({%s})"}


def to_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower().strip("_")


class Inputs:
    """`subjects` are what a test can call, and `signatures` has the parameters of each function by name."""

    def __init__(self, tree: ast.Module) -> None:
        self._chance = random.Random(0)
        self._defined = {node.name: node for node in tree.body if isinstance(node, Definition)}
        self._aliases = {ast.unparse(n.targets[0]): n.value for n in tree.body if isinstance(n, ast.Assign)}
        self._all = {name: read_subject(node, self._defined) for name, node in self._defined.items()}
        self.signatures = {name: each.starts[0].parameters for name, each in self._all.items()}
        for callee in (c for each in self._all.values() for c in (*each.starts, *each.methods.values())):
            self.signatures.setdefault(callee.form.rpartition(".")[2].removesuffix("({})"), callee.parameters)
        used = {last_name(each) for each in ast.walk(tree)}
        # pytest would collect an imported name that starts with "test".
        names = [
            n for n in self._all if not n.startswith(("test", "Test")) and (n[0] != "_" or n not in used)
        ]
        self.subjects = {name: self._all[name] for name in names}
        shared = [*self._aliases.values(), *(each.node for n, each in self._all.items() if n not in names)]
        self._shared = [value for node in shared for value in list_constants(node)][:200]
        self._own = {name: list(list_constants(self._defined[name])) * 3 for name in names}
        self._constants: list[object] = []
        self._words: list[str] = []
        self._unlikeliness = 0

    def guess(self, name: str, after: Script | None = None) -> tuple[int, Script]:
        """A new script, or a longer one. It comes with a number that is 0 if no type had to be guessed."""
        subject, variable = self.subjects[name], name_variable(name, self._defined)
        self._focus(name)
        steps = list(after.steps[:6]) if after and after.steps[0].startswith(f"{variable} = ") else []
        if not steps:
            start = self._call(self._chance.choice(subject.starts))
            steps = [f"{variable} = {start}" if subject.methods else start]
        if subject.methods:
            steps.append(self._call(self._chance.choice(list(subject.methods.values())), variable))
        return self._unlikeliness, Script(tuple(steps))

    def vary(self, name: str, script: Script, peers: Sequence[Script]) -> Script:
        """Keeps the types. It changes a literal or an option, drops a step, or takes one from the `peers`."""
        self._focus(name)
        chance, steps = self._chance, list(script.steps)
        borrowed = [step for peer in chance.choices(peers, k=3) for step in peer.steps[1:]]
        if borrowed and len(steps) < 7 and chance.random() < 0.5:
            steps.insert(chance.randint(1, len(steps)), chance.choice(borrowed))
            return Script(tuple(steps))
        at = chance.randrange(len(steps))
        if 0 < at < len(steps) - 1 and chance.random() < 0.3:
            return Script((*steps[:at], *steps[at + 1 :]))
        tree = syntax.parse_unchecked(steps[at])
        call = getattr(tree.body[0], "value", None)
        parameters = self.signatures.get(syntax.called_name(call), ())
        if isinstance(call, ast.Call) and parameters and chance.random() < 0.3:
            place, each = chance.choice(list(enumerate(parameters)))
            if _find_hint(each):
                value = ast.Name(self._sample(_find_hint(each), 0))
                if place < len(call.args):
                    call.args[place] = value
                elif each.kind in ("ordinary", "keyword-only"):
                    call.keywords = [
                        *(k for k in call.keywords if k.arg != each.name),
                        ast.keyword(each.name, value),
                    ]
                return Script((*steps[:at], ast.unparse(tree), *steps[at + 1 :]))
        if literals := list(_list_literals(tree)):
            node, values = chance.choice(literals), [ast.literal_eval(each) for each in literals]
            text = show(self._vary_value(ast.literal_eval(node), values))
            steps[at] = syntax.replace(steps[at], [(node, text)])
        return Script(tuple(steps))

    def _focus(self, name: str) -> None:
        """Literals that stand together, such as a table's keys, are at times the only ones used."""
        self._constants, self._unlikeliness = self._own[name] + self._shared, 0
        words = [each for each in self._constants if isinstance(each, str)]
        at = self._chance.randint(0, len(words))
        self._words = words[max(at - 3, 0) : at + 3] if self._chance.random() < 0.35 else []

    def _call(self, callee: Callee, variable: str = "", depth: int = 0) -> str:
        arguments, guess = [], ""
        for each in callee.parameters:
            if each.is_required or each.kind == "*args" or (each.default and self._chance.random() < 0.25):
                guess = self._guess_type(callee.uses.get(each.name, set()), guess)
                count = 2 if each.kind == "*args" else 1
                values = [self._sample(_find_hint(each), depth, guess) for _ in range(count)]
                by_name = each.kind == "keyword-only" or (each.default and each.kind == "ordinary")
                arguments += [f"{each.name}={value}" if by_name else value for value in values]
        form = callee.form.replace("$", variable)
        return form.format(*(arguments if form.count("{}") == len(arguments) else [", ".join(arguments)] * 2))

    def _guess_type(self, uses: Collection[str] = (), previous: str = "") -> str:
        """A plain type that has the attributes, or a class of the module. Parameters often share one."""
        fitting = [hint for hint, value in _GUESSES.items() if all(hasattr(value, use) for use in uses)]
        if previous in fitting and self._chance.random() < 0.4:
            return previous
        classes = [name for name, each in self.subjects.items() if each.methods][:3]
        choices = [*fitting, *classes] or list(_GUESSES)
        return self._chance.choices(choices, [6, 6, 5, 4, *[1] * 20][: len(choices)])[0]

    def _sample(self, hint: ast.expr | None, depth: int, guess: str = "") -> str:
        chance = self._chance
        hint = chance.choice(syntax.union_members(hint) or [ast.Name("Any")])
        if depth > 5 or isinstance(hint, ast.Constant):
            return "None"
        name, count = last_name(hint), chance.randint(2, 3 if depth > 1 else 5)
        inner = getattr(hint.slice, "elts", [hint.slice]) if isinstance(hint, ast.Subscript) else []

        def take(at: int, count: int) -> list[str]:
            kind = inner[at] if at < len(inner) and last_name(inner[at]) != "Any" else None
            kind = kind or ast.Name(chance.choice(["int", "str"]))
            return [self._sample(kind, depth + 2) for _ in range(count)]

        if isinstance(node := self._defined.get(name), ast.ClassDef):
            members = [last_name(each.targets[0]) for each in node.body if isinstance(each, ast.Assign)]
            if members and any(last_name(base).endswith(("Enum", "Flag")) for base in node.bases):
                return f"{name}.{chance.choice(members)}"
            return self._call(self._all[name].starts[0], depth=depth + 1)
        match name.lower().removeprefix("mutable"):
            case "int" | "str" as kind:
                return repr(self._pick_int() if kind == "int" else self._pick_text())
            case kind if kind in _SAMPLES:
                return chance.choice(_SAMPLES[kind])
            case "literal" if inner:
                return ast.unparse(chance.choice(inner))
            case "tuple" if inner and ast.unparse(inner[-1]) != "...":
                return ast.unparse(ast.Tuple([ast.Name(take(at, 1)[0]) for at in range(len(inner))]))
            case kind if kind in _CONTAINERS:
                return _CONTAINERS[kind] % ", ".join(
                    (dict.fromkeys if "set" in kind else list)(take(0, count))
                )
            case "dict" | "mapping":
                return "{" + ", ".join(f"{key}: {take(1, 1)[0]}" for key in dict.fromkeys(take(0, 3))) + "}"
        if name in self._aliases:
            return self._sample(self._aliases[name], depth + 1)
        guess = guess or self._guess_type()
        self._unlikeliness += [*_GUESSES, guess].index(guess) + 1
        return self._sample(syntax.parse_expression(guess), depth)

    def _pick_int(self) -> int:
        numbers = [each for each in self._constants if isinstance(each, int | float)]
        if numbers and self._chance.random() < 0.4:
            return int(self._chance.choice(numbers)) + self._chance.choice([-1, 0, 0, 1])
        return self._chance.choice([*range(1, 10), *range(-2, 6), 12, 15, 27, 64, 100, 153, 1234])

    def _pick_text(self) -> str:
        chance, texts = self._chance, [each for each in self._constants if isinstance(each, str)]
        if self._words:
            return chance.choice(self._words)
        if not texts or chance.random() < 0.4:
            return chance.choice(_TEXTS)
        pieces = chance.choices([*texts, *chance.choices(["1", "23", "a", "B"], k=len(texts) // 3 + 1)], k=6)
        return chance.choice(["", " "]).join(pieces[: chance.choice([1, 1, 1, 2, 3, 4, 6])])[:60]

    def _vary_value(self, value: object, peers: list[object]) -> object:
        chance, roll = self._chance, self._chance.random()
        alike = [each for each in peers if type(each) is type(value)]
        if roll < 0.08:
            return chance.choice(alike or [value])
        if type(value) is int:
            return (
                self._pick_int()
                if roll < 0.6
                else chance.choice([0, -value, value + 1, value - 1, value * 2])
            )
        if type(value) is float:
            return chance.choice(
                [float(self._pick_int()), -value, round(value + 0.5, 6), round(value / 4, 6)]
            )
        if isinstance(value, str | list) and roll < 0.25:
            return (value * 12)[: chance.choice([0, 1, 2, abs(self._pick_int()) % 13])]
        if isinstance(value, str) and value and roll < 0.4:
            letters = "0123456789" if value.isdigit() else value + chance.choice(["", "aeioubcd", " "])
            return "".join(chance.choices(letters, k=chance.choice([len(value), chance.randint(2, 10)])))
        if isinstance(value, list) and value and type(value[0]) is int and roll < 0.4:
            return [self._pick_int() for _ in range(chance.randint(2, 7))]
        if isinstance(value, str) and roll < 0.75:
            text, at = self._pick_text(), chance.randint(0, len(value))
            spliced = [value[:at] + text + value[at:], value[:at] + text[:1] + value[at + 1 :]]
            return chance.choice([text, text, value + text, text + value, value.swapcase(), *spliced])[:80]
        if isinstance(value, list | tuple) and value and roll < 0.7:
            at = chance.randrange(len(value))
            return type(value)([*value[:at], self._vary_value(value[at], list(value)), *value[at + 1 :]])
        if isinstance(value, dict) and value and roll < 0.7:
            key, rest = chance.choice(list(value)), dict(value)
            item = rest.pop(key)
            other = self._vary_value(key, [])
            return chance.choice([rest, rest | {other: item}, value | {key: self._vary_value(item, [])}])
        return varied(value, alike, chance)


def name_variable(name: str, taken: Collection[str]) -> str:
    """A variable named after a class or a parameter, which hides nothing that a test may need."""
    name = to_snake_case(name) or "value"
    is_free = (
        name not in taken and name not in syntax.BUILTINS and name != "l" and not keyword.iskeyword(name)
    )
    return name if is_free else f"{name}_value"


def _list_literals(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr) and is_literal(child):
            yield child
        elif not isinstance(child, ast.Lambda | ast.JoinedStr):
            yield from _list_literals(child)


def _find_hint(parameter: Parameter) -> ast.expr | None:
    default = parameter.default.value if isinstance(parameter.default, ast.Constant) else None
    return parameter.annotation or (None if default is None else ast.Name(type(default).__name__))
