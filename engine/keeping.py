"""Turns a chosen draft into a stored component: its name, its description, and the verifier's verdict."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from ..registry.drafts import draft as bind
from ..registry.errors import ConflictError
from ..registry.records import Component
from ..registry.store import Store
from ..registry.testfile import TestFile
from .bench import Bench
from .brief import Brief
from .intake import admit
from .mending import aliased, documented, renamed, shape
from .offer import Offer
from .results import Delivered, Failure
from .reuse import adopt, telling


def keep(
    bench: Bench, brief: Brief, offer: Offer, draft: Component, files: Sequence[TestFile]
) -> Delivered | Failure:
    """`files` are the tests that it passed. A stored twin that passes them too is taken in its place."""
    store, step = bench.finder.store, (bench.run, brief.label)
    while True:
        twin = None if brief.current else store.find(draft.name)
        # Another process may have built the same stub meanwhile.
        may_do = not bench.new and (brief.signature or telling(files) >= 3)
        if twin and (may_do or shape(twin) == shape(draft)):
            tested = replace(brief, names=draft.names, tests=tuple(files))
            if found := adopt(bench.finder, bench.verifier, twin, tested, step):
                return found
        name = _free_name(store, brief, draft.name)
        tests = [aliased(file, {draft.name: name}) for file in files]
        subject = _finished(draft, name, offer, brief)
        subject = replace(subject, suites=tuple(file.suite(subject, offer.lookup) for file in tests))
        below = brief.context.tested(subject, tests)
        if obstacle := brief.context.obstacle(below):
            return obstacle
        try:
            update = bool(brief.current)
            outcome = admit(
                store, bench.verifier, subject, update=update, retire=bench.retire, step=step, below=below
            )
        except ConflictError:
            # Only a name that another run took meanwhile is worth another round.
            if _free_name(store, brief, draft.name) == name:
                raise
        else:
            return brief.context.blame(outcome) if isinstance(outcome, Failure) else outcome


def one_line(text: str) -> str:
    line = " ".join(re.split(r">>>|\n\s*\n", text)[0].split())
    line = re.sub(r"(?i)^(create|write|make|implement) an? (python )?function (that|which) ", "", line)
    return (line[:1].upper() + line[1:200]) + "..." * (len(line) > 200)


def _summary(task: str) -> str:
    """The first sentence says what is wanted. The rest is advice to the model, and no docstring."""
    first = re.split(r"(?<=[\w`)]{2}\.)\s+(?=[A-Z])", task.strip())[0]
    return one_line(re.sub(r"(?i)^(\w+ )?an? function `\w+` (that|which) ", "", first))


def _finished(draft: Component, name: str, offer: Offer, brief: Brief) -> Component:
    finished = draft
    if name != draft.name:
        again = bind(renamed(draft.source_code, draft.name, name), [name, *draft.names[1:]], offer.lookup)
        finished = replace(again, pins=draft.pins, requirements=draft.requirements)
    finished = documented(finished, draft.description or _summary(brief.task))
    return replace(finished, model=draft.model, request=brief.request)


def _free_name(store: Store, brief: Brief, name: str) -> str:
    """A name gains a version only on purpose, so unrelated code with a taken name gets a number."""
    if brief.current or not store.taken(name):
        return name
    names = (f"{name}{'' if name[0].isupper() and not name.isupper() else '_'}{n}" for n in count(2))
    return next(other for other in names if not store.taken(other))
