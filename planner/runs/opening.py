"""The first reply to a task that has no plan yet. It may be all that is needed, or lead to a plan."""

import contextlib
from dataclasses import dataclass, replace

from ...engine.events import Notice
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.spec import Opening
from ...engine.generate.whole_module import DRAFT, read_draft
from ...engine.models import Prompt, Reply
from ...engine.models.client import ModelClient
from ...engine.replies.reading import UnusableReplyError, read_json, read_tests
from ...engine.templates.text import render_template
from ...registry.source.binding import foreign_modules
from ..plans.from_draft import list_definitions, list_named, needs_plan, read_steps
from ..plans.from_model import ask_for_design, make_schema
from ..plans.from_reply import Design, list_unallowed
from ..plans.plan import Plan
from .specs import StepSpecs


@dataclass
class Designed(Exception):
    """Ends the step that asked, since there is a plan now. `code` and `tests` came with it, if any."""

    plan: Plan
    code: str = ""
    tests: str = ""


def make_opening(env: StepEnvironment, specs: StepSpecs, tried: int) -> Opening:
    """`tried` counts the plans that the same request has had."""
    wanted, may_split = specs.wanted, specs.request.planning == "auto"

    def read(client: ModelClient, prompt: Prompt, reply: Reply) -> None:
        code = read_draft(reply)
        with contextlib.suppress(UnusableReplyError):
            if steps := read_json(reply, {"required": ["steps"]})["steps"]:
                design = ask_for_design(env.finder, client, wanted, (prompt, reply), tried)
                plan = specs.follow(design, env.listener)
                # The tests are numbered by the requirements as they were first written.
                quotes = [quote for step in plan.steps for quote in step.requirements]
                is_same = (
                    len(steps) == 1
                    and isinstance(steps[0], dict)
                    and len(steps[0].get("requirements") or ()) == len(quotes)
                )
                raise Designed(plan, code, read_tests(reply) if is_same else "")
        if not code:
            return
        # Only a plan can say whether a package that the draft imports is one that the task asks for.
        may_need_package = list_unallowed(foreign_modules(code, ()), wanted)
        defined = list_definitions(code)
        if may_split and not prompt.schema and (may_need_package or needs_plan(code, wanted)):
            client.report(DRAFT, 1, prompt, reply, True, "")
            raise Designed(_plan_for_draft(env, specs, client, code, tried), code)
        names = wanted.names or [name for name in defined if specs.insists_on(name)][-1:]
        is_one = len(names) < 2 or not may_split
        is_taken = not wanted.names and len(defined) == 1 and any(map(wanted.exists, names))
        if (is_taken or not is_one) and (plan := read_steps(code, wanted.task, names)):
            client.report(DRAFT, 1, prompt, reply, True, "")
            raise Designed(specs.follow(Design(plan), env.listener), code)

    ending = render_template("plan.with_code" if may_split else "plan.one_step")
    system = f"{render_template('plan.system')}\n{ending}\n{render_template('plan.code')}"
    return Opening(system, make_schema("test_code", "source_code"), read)


def _plan_for_draft(
    env: StepEnvironment, specs: StepSpecs, client: ModelClient, code: str, tried: int
) -> Plan:
    """If no plan can be used, the draft's own definitions are the steps, and the whole task is unchecked."""
    wanted = specs.wanted
    drafted = read_steps(code, wanted.task, list_named(code, wanted))
    design = ask_for_design(
        env.finder, client, replace(wanted, drafted=drafted.steps if drafted else ()), tried=tried
    )
    names = {*wanted.names, *(name for name in list_definitions(code) if not wanted.exists(name))}
    if design.plan is None and names and (plan := read_steps(code, wanted.task, names)):
        env.listener(Notice("The model gave no usable plan, so the steps are those of its draft."))
        last = replace(plan.steps[-1], requirements=(wanted.task,))
        design = replace(design, plan=replace(plan, steps=(*plan.steps[:-1], last)), faults=())
    return specs.follow(design, env.listener)
