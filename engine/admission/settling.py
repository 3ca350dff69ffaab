"""Takes the user's word on a doubt about a stored version."""

from functools import partial

from ...registry.component import Component, Doubt
from ...registry.errors import InputError
from ...registry.store.store import Store
from ...registry.suites.testfile import TestFile
from ..call.answers import answer_as_test, can_be_asked, unconfirmed
from ..call.outcomes import answers_of
from ..call.probes import probes_for
from ..verifier import Verifier
from .admit import attach

_QUESTIONS = 3


def questions(store: Store, verifier: Verifier, component: Component) -> list[Doubt]:
    """Its doubts, and if only a model has tested it, the calls that a terminal would have had confirmed."""
    doubts = list(component.doubts)
    if component.evidence != "self-tested":
        return doubts
    calls = probes_for(component, [suite.code for suite in component.suites])
    answers = partial(answers_of, verifier, store.closure([component], tests=True), component)
    for doubt in unconfirmed(calls, answers) if calls else ():
        is_new = all(each.call != doubt.call for each in doubts)
        if len(doubts) < _QUESTIONS and is_new and can_be_asked(doubt.call, doubt.answer):
            doubts.append(doubt)
    return doubts


def settle(store: Store, verifier: Verifier, component: Component, doubt: Doubt, answer: str) -> Component:
    """An answer becomes the user's test. If the code fails it, the version is failing until it is changed."""
    if answer and not doubt.call:
        raise InputError("This doubt is not about one call, so it takes no answer.", "Settle it without one.")
    if answer:
        file = TestFile.read(answer_as_test(doubt, answer), "user", subjects=component.names)
        nearby = {name: each for each in store.closure([component], tests=True) for name in each.names}
        if unknown := sorted(name for name in file.needs if name not in nearby and not store.find(name)):
            raise InputError(f"Nothing stored is named {unknown[0]}.", "Put text in quotes.")
        suite = file.suite(component, lambda name: nearby.get(name) or store.find(name))
        attach(store, verifier, component, [suite], must_pass=False)
    same_call = [each for each in component.doubts if answer and each.call == doubt.call]
    return store.settle(
        component.id, [each for each in component.doubts if each == doubt or each in same_call]
    )
