"""The form that asks for something new, or for a change."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from ..registry.component import Component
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

    def find_fitting(self, service: Service) -> list[Component]:
        """What to offer before anything is built."""
        task, given = self._read()
        if (
            self.change
            or self.new
            or self.reuse
            or not (given["examples"] or given["tests"] or ">>>" in task)
        ):
            return []
        service.check_requirements(given["requirements"])
        with service.sandbox_job():
            return service.crib.find_fitting(task, module=self.module.strip(), **given)

    def submit(self, service: Service) -> Run:
        task, options = self._read()
        options |= {"retire": self.retire.split(), "effort": "high" if self.harder else None}
        if self.change:
            return service.submit_change(self.change, task, dry_run=True, **options)
        options |= {"module": self.module.strip(), "reuse": self.reuse}
        return service.submit(task, plan=not self.single, new=self.new and not self.reuse, **options)

    def _read(self) -> tuple[str, dict[str, Any]]:
        task, tests, examples = (
            text.replace("\r\n", "\n") for text in (self.task, self.tests, self.examples)
        )
        return task, {
            "examples": [line.strip() for line in examples.split("\n") if line.strip()],
            "tests": tests if tests.strip() else None,
            "requirements": self.packages.split(),
        }


Amended = Annotated[Amendments, Depends()]


@router.get("/new")
def task_form(service: Served, amendments: Amended, again: int | None = None, focus: str = "") -> Response:
    form = TaskForm() if again is None else TaskForm.of(service.crib.run(again))
    return page(service, "new", form=form.amended(amendments), focus=focus, problem=None)


@router.post("/new")
def submit(service: Served, amendments: Amended, typed: Annotated[TaskForm, Form()]) -> Response:
    form = typed.amended(amendments)
    try:
        if fitting := form.find_fitting(service):
            return page(service, "new", form=form, focus="", problem=None, fitting=fitting)
        run = service.once(repr(form), lambda: form.submit(service))
    except (InputError, Refusal) as error:
        return page(service, "new", status_of(error), form=form, focus="", problem=error)
    return RedirectResponse(f"/runs/{run}", 303)
