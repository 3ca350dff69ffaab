"""Brings a component's tests up to date with the new versions below it. Its code is left alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...engine.admission.old_tests import carry, remove_all, reread
from ...engine.admission.proposals import Pending, needed_drafts
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.prompt import reply_schema
from ...engine.models import Prompt
from ...engine.models.protocol import size
from ...engine.replies.model_tests import tests_for_module
from ...engine.replies.reading import read_tests
from ...engine.replies.truncation import fence_is_closed
from ...engine.templates.text import render_template
from ...registry.component import Component
from ...registry.source.signatures import stub
from ...registry.source.syntax import imported_modules
from ...registry.suites.testfile import TestFile


@dataclass(frozen=True)
class Refreshed:
    """`component` has the updated tests in place of the model's that were `outdated`, which are by id.

    The user's all stay, though those that are `superseded` fail, and have an updated twin.
    """

    component: Component
    outdated: Mapping[str, str] = field(default_factory=dict)
    superseded: tuple[str, ...] = ()


def refreshed(env: StepEnvironment, pending: Pending, old: Component, change: str) -> Refreshed:
    draft = replace(pending.repinned(old), suites=())
    carried = carry(env.verifier, pending.closure, old, draft, ())
    failing = dict((*carried.outdated, *carried.refusing))
    if not failing:
        return Refreshed(old)
    files = [reread(old, suite) for suite in old.suites if suite.code]
    stale = [
        file.only(tests) for file in files if (tests := [test for test in file.tests if test in failing])
    ]
    updated = _ask(env, pending, old, stale, "\n".join([*failing.values()][:3]), change)
    if updated is None:
        return Refreshed(old)
    nearby = {name: member for member in pending.closure(pending.repinned(old)) for name in member.names}
    suite = updated.suite(draft, lambda name: nearby.get(name) or env.finder.store.find(name))
    outdated = {id_: f"the old test `{id_.partition('::')[2]}` was updated" for id_ in carried.left}
    kept = [
        replace(each, tests=tuple(t for t in each.tests if f"{each.path}::{t}" not in outdated))
        for each in old.suites
    ]
    suites = [
        replace(each, code=remove_all(each.code, dict(carried.outdated))) for each in kept if each.tests
    ]
    superseded = tuple(test for test, _ in carried.refusing if test in updated.tests)
    return Refreshed(replace(old, suites=(*suites, suite)), outdated, superseded)


def _ask(
    env: StepEnvironment,
    pending: Pending,
    old: Component,
    stale: Sequence[TestFile],
    report: str,
    change: str,
) -> TestFile | None:
    client = env.clients[0]
    model, code = client.connect(), "\n\n".join(file.code for file in stale)
    fenced = model.profile.json_replies is not None
    form = render_template("module.fenced") if fenced else render_template("module.json", field="test_code")
    below = needed_drafts([old], pending.drafts)
    stubs = "\n\n".join(stub(member, documented=True) for member in (*below, old))
    request = render_template(
        "change.stale_tests", change=change, stubs=stubs, tests=code.strip(), report=report
    )
    messages = (("system", render_template("change.test_writer", form=form)), ("user", request))
    room = max(min(model.profile.room + len(code) // 3, model.context - size(messages)), 256)
    enough = fence_is_closed if model.profile.cuts_overruns else None
    prompt = Prompt(messages, None if fenced else reply_schema(["test_code"]), room, enough=enough)
    label = f"tests of {old.key}"
    reply = client.ask(prompt, label, 1)
    names = {*old.names, *(name for member in below for name in member.names)}
    found = tests_for_module(read_tests(reply), names, env.finder.usable, imported_modules(code)).file
    # A test that is made to expect the very error that it ran into has not been updated, but silenced.
    usable = found is not None and found.code.count("raises(") <= code.count("raises(")
    client.report(
        label, 1, prompt, reply, usable, "" if usable else "The reply has no tests that can be used."
    )
    return found if usable else None
