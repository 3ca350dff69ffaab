"""What can be read from a task's English with no model: the names that it gives, and how much it asks for."""

import ast
import re
import sys
from collections.abc import Collection

from ...engine.templates.text import template
from ...registry.source.abstract import read_header
from ...registry.source.syntax import BUILTINS, Function
from .plan import is_name

_VERB = r"(?:please\s+)?(?:create|write|make|implement|build|define|develop|add|give me)"
_THING = (
    r"(?:function|class|dataclass|data\s+type|type|enum|exception|constant|generator|decorator|coroutine)"
)
_GROUP = r"\b(?:module|library|package|toolkit|functions|classes|types|helpers|utilities|components)\b"
# After a bare comma a verb only says the task again, as in "Given a list, write a function".
_JOINER = rf"(?:(?:\band|;|\bplus|\bthen|\balso)\s+(?:{_VERB}\s+)?|,\s+)"
_ANOTHER = rf"{_JOINER}(?:an?|another|one)\s+(?:\w+\s+){{0,2}}{_THING}\b"
_USING = (
    r"(?i)\b(?:using|use|uses|with|call|calls|calling|like|from)\s+(?:the\s+)?(?:stored\s+|existing\s+)?`?$"
)
_REFUSING = r"(?i)\b(?:without|no|not|don't|never|avoid|instead of|like|unlike|than|style of)\b[^.;]{0,30}$"


def says_it_prints(task: str) -> bool:
    """Whether a doctest's result is then to be compared as it is shown, and not by value."""
    return re.search(r"(?i)\bprints?\b", task) is not None


def is_one_thing(task: str) -> bool:
    """Whether the wording leaves nothing for a planner to split."""
    opening = re.split(r"(?<=[a-z)])\.\s|\n", task)[0]
    if single := re.match(rf"(?i)(?:{_VERB}\s+)?(?:an?|one|the)\s+(?:[\w`-]+\s+){{0,3}}?{_THING}\b", opening):
        return not re.search(_ANOTHER, task[single.end() :]) and not re.search(_GROUP, single[0])
    if definitions := re.findall(r"(?m)^(?:async def|def|class) \w+[(:]", task):
        return len(definitions) == 1
    lists_parts = re.search(r":\s*[^,.\n]+(?:,|\band\b)|\n\s*(?:[-*]|\d\.) ", task.partition(">>>")[0])
    several = re.search(rf"(?i){_GROUP}|{_ANOTHER}", task) or lists_parts or len(written_signatures(task)) > 1
    return not several and all(letter.isascii() for letter in opening if letter.isalpha())


def same_words(one: str, other: str) -> bool:
    """Whether two tasks differ only in spacing, in punctuation between clauses, or in a first capital."""

    def words(task: str) -> list[str]:
        return re.sub(r"(?<=[a-z)])[,;.!](?=\s|$)", " ", task[:1].lower() + task[1:]).split()

    return words(one) == words(other)


def stated_name(task: str) -> str:
    """The name that the task's first words give to what it asks for, if any."""
    start = rf"(?i:{_VERB}\s+)?(?i:an?\s+|the\s+)?(?i:python\s+|async\s+)*"
    forms = (
        rf"{start}(?i:{_THING})\s+(?:(?:called|named)\s+`?(\w+)|`(\w+)|(\w+)\(|([A-Z]\w+|\w+_\w+))",
        rf"{start}(?:`(\w+)`|([A-Z][a-z]+[A-Z]\w*|\w+_\w+))\s+(?i:{_THING})\b",
        rf"{start}(?!Python|An?\b|Create|Write|Make|The)([A-Z][a-z]+)\s+(?:class|dataclass|type|enum)\b",
        r"(?:async def|def|class)\s+(\w+)[(:]",
    )
    found = next(filter(None, (re.match(form, task.strip()) for form in forms)), None)
    name = "".join(found.groups("")) if found else ""
    return name if is_name(name) else ""


def written_signatures(task: str) -> dict[str, str]:
    """Each `name(parameters)` that the task asks for. A call with values, or of a helper, is none."""
    found: dict[str, str] = {}
    prose = re.sub(r"(?m)^\s*(>>>|assert ).*", "", task)
    for match in re.finditer(
        r"(?<![\w.])([a-z]\w+)\((?:[^()]|\(\))*\)(?: ?-> ?[\w.]+(?:\[[^.]*?\]+)?(?: \| \w+)*)?", prose
    ):
        name, header = match[1], read_header(match[0])
        is_plural = match[0].endswith(("(s)", "(es)"))
        used = re.search(_USING, prose[max(match.start() - 30, 0) : match.start()])
        if isinstance(header, Function) and name not in BUILTINS and not is_plural and not used:
            found.setdefault(name, match[0] if header.returns else f"{name}({ast.unparse(header.args)})")
    return found


def named_packages(task: str, provided: Collection[str]) -> list[str]:
    """The third-party packages that the task asks for, and that are not among the `provided` modules."""
    known = template("words")["packages"]
    forms = (
        rf"(?i)(?<![\w/.-])({'|'.join(known)})(?![\w/-])",
        r"(?m)^\s*(?:>>> )?(?:import (\w+)(?:\.\w+)*(?: as \w+)?$|from (\w+)[\w.]* import )",
        r"(?i)\b(?:using|use) (requests|attrs|pillow|flask)\b(?! per\b)",
        r"(?i)\b(?:using|use|with) the `?([a-z]\w+)`? (?:package|library)\b",
    )
    wanted = {}
    for match in [match for form in forms for match in re.finditer(form, task)]:
        word = "".join(match.groups("")).lower()
        module, distribution = known.get(word) or (word, word)
        is_own = word not in known and match[0].lstrip().startswith((">>>", "from"))
        refused = re.search(_REFUSING, task[max(match.start() - 50, 0) : match.start()])
        if not (refused or is_own or module in {*sys.stdlib_module_names, *provided, "standard", "pytest"}):
            wanted[module] = distribution
    return list(wanted.values())


def to_be_fixed(task: str) -> list[str]:
    """Names that, if stored, the task is plainly about mending, as against something new that uses them."""
    name, start = r"(?:the\s+)?`?(\w+)\b`?", r"(?i)\W*(?:please\s+)?"
    complaint = r"\b(?:fix it|bug|wrong|but should|should (?:also|now|not)|instead|no longer|crashes)\b"
    forms = (
        rf"{start}(?:fix|correct)\s+(?:\w+\s+){{1,4}}(?:in|of)\s+{name}",
        rf"{start}(?:fix|change|correct|update|modify|make)\s+{name}",
        rf"{start}add\s+(?:\w+\s+){{1,3}}(?:field|method|parameter|argument|option|member)\s+to\s+{name}",
        rf"{start}{name}(?:\s+(?:should|must)\b|(?s:.*){complaint})",
    )
    return [found[1] for form in forms if (found := re.match(form, task)) and is_name(found[1])]


def module_name(task: str) -> str:
    """What the task calls its module, such as `bank` for "A bank module", or empty."""
    group = r"(?:module|library|package|toolkit|helpers|utilities)"
    opening = re.split(r"[.:;,\n]|\b(?:with|where|that|which)\b", task.lower())[0]
    named = re.search(rf"{group} (?:for|of|about|called|named) (?:an? |the )?`?([a-z][\w -]*)", opening)
    named = named or re.search(rf"\b(?:an?|the) (?:(?:small|simple|python) )*([a-z][\w -]*) {group}", opening)
    name = "_".join(re.findall(r"\w+", named[1].replace("-", ""), re.ASCII)[:2]) if named else ""
    return name if is_name(name) else ""
