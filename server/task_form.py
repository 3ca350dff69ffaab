"""The form that asks for something new, or for a change."""

from typing import Annotated, Self

from fastapi import APIRouter, Depends, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from ..registry.errors import InputError
from ..registry.store.runs import Run
from .remedies import remedies
from .rendering import page
from .service import Refusal, Served, Service, status_of

router = APIRouter()


class Amendments(BaseModel):
    """What a link or a button adds to the form. Spaces part the tests to `retire`, and the `packages`."""

    task: str = ""
    examples: str = ""
    update: str = ""
    change: str = ""
    retire: str = ""
    packages: str = ""
    new: bool = False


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
            examples="\n".join(asked.get("examples", ())),
            retire=" ".join(asked.get("retire", ())),
            packages=" ".join("".join(each.split()) for each in asked.get("requirements", ())),
            single=asked.get("planning") == "none" and not asked.get("change"),
            new=bool(asked.get("new")),
            harder=asked.get("effort") == "high",
            **{key: asked.get(key) or "" for key in ("tests", "update", "change", "module")},
        )

    def amended(self, amendments: Amendments) -> Self:
        given = amendments.model_dump(exclude_defaults=True)
        for key in given.keys() & {"retire", "packages"}:
            given[key] = f"{getattr(self, key)} {given[key]}".strip()
        return self.model_copy(update=given)

    def submit(self, service: Service) -> Run:
        task, tests, examples = (
            text.replace("\r\n", "\n") for text in (self.task, self.tests, self.examples)
        )
        options = {
            "examples": [line.strip() for line in examples.split("\n") if line.strip()],
            "tests": tests if tests.strip() else None,
            "retire": self.retire.split(),
            "requirements": self.packages.split(),
            "effort": "high" if self.harder else None,
        }
        if self.change:
            return service.submit_change(self.change, task, dry_run=True, **options)
        options |= {"update": self.update.strip(), "module": self.module.strip()}
        return service.submit(task, plan=not self.single, new=self.new, **options)


Amended = Annotated[Amendments, Depends()]


@router.get("/new")
def task_form(service: Served, amendments: Amended, again: int | None = None, focus: str = "") -> Response:
    form = TaskForm() if again is None else TaskForm.of(service.crib.run(again))
    return page(service, "new", form=form.amended(amendments), focus=focus, problem=None)


@router.post("/new")
def submit(service: Served, amendments: Amended, typed: Annotated[TaskForm, Form()]) -> Response:
    form = typed.amended(amendments)
    try:
        run = service.once(repr(form), lambda: form.submit(service))
    except (InputError, Refusal) as error:
        cures = remedies(error.advice, service.policy)
        return page(service, "new", status_of(error), form=form, focus="", problem=error, remedies=cures)
    return RedirectResponse(f"/runs/{run}", 303)
