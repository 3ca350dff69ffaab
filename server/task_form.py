"""The form that asks for something new, or for a change."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from ..registry.errors import InputError
from ..registry.store.runs import Run
from .rendering import page
from .service import Refusal, Served, Service, status_of

router = APIRouter()


class Amendments(BaseModel):
    """What a link or a button adds to the form. Spaces part the tests to `retire`, and the `packages`."""

    task: str = ""
    examples: str = ""
    change: str = ""
    retire: str = ""
    packages: str = ""
    new: bool = False
    reuse: str = ""


class TaskForm(Amendments):
    tests: str = ""
    module: str = ""
    single: bool = False
    harder: bool = False

    @classmethod
    def of(cls, run: Run) -> Self:
        asked = run.request
        return cls(
            task=asked.get("words", "") if asked.get("change") else run.task,
            change=asked.get("change") or asked.get("update") or "",
            examples="\n".join(asked.get("examples", ())),
            retire=" ".join(asked.get("retire", ())),
            packages=" ".join("".join(each.split()) for each in asked.get("requirements", ())),
            single=asked.get("planning") == "none" and not asked.get("change"),
            new=bool(asked.get("new")),
            harder=asked.get("effort") == "high",
            **{key: asked.get(key) or "" for key in ("tests", "module")},
        )

    def amended(self, amendments: Amendments) -> Self:
        given = amendments.model_dump(exclude_defaults=True)
        for key in given.keys() & {"retire", "packages"}:
            given[key] = f"{getattr(self, key)} {given[key]}".strip()
        return self.model_copy(update=given)


Amended = Annotated[Amendments, Depends()]


@router.get("/new")
def task_form(service: Served, amendments: Amended, again: int | None = None, focus: str = "") -> Response:
    form = TaskForm() if again is None else TaskForm.of(service.crib.run(again))
    return page(service, "new", form=form.amended(amendments), focus=focus, problem=None)


@router.post("/new")
def submit(service: Served, amendments: Amended, typed: Annotated[TaskForm, Form()]) -> Response:
    form = typed.amended(amendments)
    try:
        return _submit(service, form)
    except (InputError, Refusal) as error:
        return page(service, "new", status_of(error), form=form, focus="", problem=error)


def _submit(service: Service, form: TaskForm) -> Response:
    """Queues the run, unless stored code passes the tests and should be offered first."""
    crib, module = service.crib, form.module.strip()
    task, tests = form.task.replace("\r\n", "\n"), form.tests.replace("\r\n", "\n")
    given: dict[str, Any] = {
        "examples": [line.strip() for line in form.examples.split("\n") if line.strip()],
        "tests": tests if tests.strip() else None,
        "requirements": form.packages.split(),
    }
    service.check_requirements(given["requirements"])
    has_tests = given["examples"] or given["tests"] or ">>>" in task
    if has_tests and not (form.change or form.new or form.reuse):
        with service.sandbox_job():
            if fitting := crib.find_fitting(task, module=module, **given):
                return page(service, "new", form=form, focus="", problem=None, fitting=fitting)
    given |= {"retire": form.retire.split(), "effort": "high" if form.harder else None}
    if form.change:
        run = service.queue(crib.submit_change, ref=form.change, text=task, dry_run=True, **given)
    else:
        given |= {"plan": not form.single, "new": form.new and not form.reuse, "reuse": form.reuse}
        run = service.queue(crib.submit, task=task, module=module, **given)
    return RedirectResponse(f"/runs/{run.id}", 303)
