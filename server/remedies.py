"""Advice in the words of a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..registry.errors import Advice
from .service import Policy


@dataclass(frozen=True)
class Remedy:
    """How a remedy is applied is its `kind`.

    "amend" leads to the same task with `amendments`, "other" to a new one that has only those, "harder"
    resumes the run with more effort, and a "remark" is for whoever runs the server.
    """

    kind: str
    label: str
    amendments: dict[str, str] = field(default_factory=dict)


def remedies(advice: Sequence[Advice], policy: Policy) -> list[Remedy]:
    """Advice that only a later release knows is left out."""
    is_clash = any(each.action == "keep_both" for each in advice)
    found = []
    for each in advice:
        named, words = ", ".join(each.subjects), " ".join(each.subjects)
        wordings = {
            "say_more": Remedy("amend", "Say more in the task"),
            "give_tests": Remedy("amend", "Give examples or tests", {"focus": "examples"}),
            "try_harder": Remedy("harder", "Try harder"),
            "larger_model": Remedy("remark", "Whoever runs this server can also give it a larger model."),
            "more_context": Remedy("amend", "Ask for less at once"),
            "retire": Remedy("amend", f"Retire {named}", {"retire": words}),
            "change": Remedy("other", f"Change {named}", {"change": words}),
            "keep_both": Remedy("amend", "Keep both", {"new": "1"}),
            "allow": Remedy("amend", f"Allow {named}", {"packages": words}),
        }
        if is_clash:
            wordings["change"] = Remedy("amend", f"Change {named} instead", {"change": words})
        if not policy.allow_requirements:
            remark = f'This server installs no packages for its callers. Say "without {named}" in the task.'
            wordings["allow"] = Remedy("remark", remark)
        if each.action in wordings:
            found.append(wordings[each.action])
    return found
