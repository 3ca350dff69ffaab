"""The Python API. Each method imports the engine on use, so that a query starts fast."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..registry.errors import InputError, NotFoundError
from .agent import asks_an_agent
from .change import proposal
from .change.proposal import Proposal
from .runs import ownership, taking
from .services import Services

if TYPE_CHECKING:
    from ..engine.call.comparison import Comparison
    from ..engine.call.sandboxed import Returned
    from ..engine.events import Choose, Consent, Event, Listener
    from ..engine.export.shipping import Shipment
    from ..engine.results import Failure, Result
    from ..registry.component import Author, Component, Doubt, Evidence, Kind
    from ..registry.store.conversations import Conversation
    from ..registry.store.runs import Run
    from .agent.chat import Chat
    from .agent.user_tools import Tools
    from .listing import SourceFile
    from .plans.from_arguments import Text
    from .plans.plan import Plan
    from .plans.request import Effort
    from .projects.results import Impact, ProjectChange
    from .testing import Tested


class Toolcrib:
    """A registry of verified components, and the model that extends it. Threads may share one."""

    def __init__(
        self,
        db: str | PathLike[str] | None = None,
        *,
        listener: Listener | None = None,
        consent: Consent | None = None,
        choose: Choose | None = None,
        edit_plan: Callable[[Plan], Plan] | None = None,
        **settings: Any,
    ) -> None:
        """Opens a registry, creating or migrating it if need be.

        `listener` is given progress events. `consent` answers yes-or-no questions, such as whether to
        download a model; without it the answer is no. `choose` answers questions with options, such as
        what a call should give. `edit_plan` is shown a module's design before it is built, and returns the
        one to follow. Other keywords are settings, and outrank those in files.
        """
        overrides = {"db": None if db is None else str(db), **settings}
        self._services = Services(overrides, listener, consent, choose, edit_plan)
        self._store = self._services.store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops whatever was started, and closes the database."""
        self._services.close()

    @property
    def location(self) -> str:
        """The database's path, or its URL without the password."""
        return self._store.location

    @property
    def database_url(self) -> str:
        """The database as an SQLAlchemy URL, with its password."""
        return self._store.url.render_as_string(hide_password=False)

    def build(
        self,
        task: str = "",
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        plan: bool | Plan | PathLike[str] = True,
        stubs: Text | None = None,
        context: Sequence[Text] = (),
        update: str = "",
        new: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
        module: str = "",
        reuse: str = "",
        dry_run: bool = False,
    ) -> Result:
        """Reuses or builds what the task asks for. A step that does not verify is in the result's `failures`.

        For `tests`, `stubs` and `context`, a `Path` is a file and a `str` is code. `author` says who wrote
        the tests. `plan` is whether the task may be split, or the plan to follow. `module` names the module
        that the result goes into, where it may be a namesake of another module's component.
        `reuse` names a stored component to take, if it passes the tests. With `update` this is a `change`
        to that component: it gives a `Proposal`, and may be a `dry_run`.
        """
        given: dict[str, Any] = {"tests": tests, "examples": examples, "plan": plan, "stubs": stubs}
        given |= {"context": context, "update": update, "new": new, "retire": retire}
        given |= {"module": module, "reuse": reuse, "dry_run": dry_run}
        run = self.submit(task, requirements=requirements, author=author, **given)
        result = self.resume(run)
        self.take(run)
        return result

    def submit(
        self,
        task: str = "",
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        plan: bool | Plan | PathLike[str] = True,
        stubs: Text | None = None,
        context: Sequence[Text] = (),
        update: str = "",
        new: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
        module: str = "",
        reuse: str = "",
        dry_run: bool = False,
        effort: Effort | None = None,
    ) -> int:
        """Checks and records what `build` would do, without a model. `resume` carries the run out."""
        from .plans.from_arguments import read_request
        from .runs.lifecycle import queue

        request, given = read_request(task, tests, examples, requirements, context, plan, stubs, update)
        retired = (retire,) if isinstance(retire, str) else tuple(retire)
        request = replace(request, new=new, retire=retired, author=author, module=module, effort=effort)
        if dry_run and not update:
            raise InputError("`dry_run` only goes with `update`.", "To see a task's steps, call `plan`.")
        return queue(self._services, replace(request, reuse=reuse, dry_run=dry_run), given)

    def find_fitting(
        self,
        task: str,
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        requirements: Sequence[str] = (),
        module: str = "",
    ) -> builtins.list[Component]:
        """Stored components of other names that pass these tests, to offer for `build`'s `reuse`."""
        from .plans.from_arguments import read_request
        from .runs.lifecycle import list_fitting

        request, _ = read_request(task, tests, examples, requirements, ())
        return list_fitting(self._services, replace(request, module=module))

    def take(self, run: int) -> None:
        """Lets `@implement` run what a run has delivered. `build`, `change` and `accept` do so too."""
        taking.take(self._store.runs, run)

    def plan(
        self,
        task: str = "",
        *,
        tests: Text | None = None,
        examples: Sequence[str] = (),
        stubs: Text | None = None,
        context: Sequence[Text] = (),
        requirements: Sequence[str] = (),
    ) -> Plan:
        """The steps that `build` would take."""
        from ..engine.models.client import ModelClient
        from .plans.from_arguments import read_request
        from .runs.specs import StepSpecs

        request, given = read_request(task, tests, examples, requirements, context, stubs=stubs)
        specs = StepSpecs(self._services.finder, self._services.verifier, request, given)
        return (
            specs.named(given)
            if given
            else specs.plan(ModelClient(self._services.model, self._services.listener))
        )

    def change(
        self,
        ref: str,
        text: str = "",
        *,
        examples: Sequence[str] = (),
        tests: Text | None = None,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
        dry_run: bool = False,
    ) -> Proposal:
        """Changes a component or a module as `text` or your tests say, and its dependents with it.

        The proposal is stored at once, unless this is a `dry_run`, or it has `unasked` differences or
        `conflicts` with stored tests of yours. Then `accept` stores it later, and `cancel` discards it.
        """
        given: dict[str, Any] = {"examples": examples, "tests": tests, "retire": retire, "author": author}
        run = self.submit_change(ref, text, requirements=requirements, dry_run=dry_run, **given)
        result = self.resume(run)
        self.take(run)
        return result if isinstance(result, Proposal) else Proposal(failures=result.failures, run=run)

    def submit_change(
        self,
        ref: str,
        text: str = "",
        *,
        examples: Sequence[str] = (),
        tests: Text | None = None,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
        dry_run: bool = False,
        effort: Effort | None = None,
    ) -> int:
        """Checks and records what `change` would do, without a model. `resume` carries the run out."""
        from .plans.from_arguments import read_change
        from .runs.lifecycle import queue

        request = read_change(ref, text, tests, examples, requirements, retire)
        return queue(self._services, replace(request, author=author, dry_run=dry_run, effort=effort), None)

    def rename(self, ref: str, new: str, *, author: Author = "user", dry_run: bool = False) -> Proposal:
        """Renames a component or a `Class.method` in its callers, tests and dependents, with no model.

        A `new` name with a module, such as `shop.fees.late_fee`, moves it there.
        """
        from .change.commands import rename

        return rename(self._services, ref, new, author=author, dry_run=dry_run)

    def remove(self, ref: str, *, author: Author = "user", dry_run: bool = False) -> Proposal:
        """Deletes a component or a `Class.method` that nothing else uses, with its tests."""
        from .change.commands import remove

        return remove(self._services, ref, author=author, dry_run=dry_run)

    def edit(
        self,
        ref: str,
        source: Text,
        *,
        tests: Text | None = None,
        author: Author = "user",
        dry_run: bool = False,
    ) -> Proposal:
        """A `change` with your code in place of a model's: each definition replaces its namesake."""
        from .change.commands import apply_source

        return apply_source(self._services, ref, source, tests=tests, author=author, dry_run=dry_run)

    def run_tests(self, path: str | PathLike[str]) -> tuple[Failure, ...]:
        """Runs the tests of a path's project in the sandbox, and gives those that fail."""
        from .checking import run_tests

        return run_tests(self._services, Path(path))

    def change_files(
        self,
        path: str | PathLike[str],
        text: str = "",
        *,
        examples: Sequence[str] = (),
        tests: Text | None = None,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> ProjectChange:
        """Works out a change to a file or a package of yours. The result's `patch.write()` writes it.

        With only a path, it makes the project's failing tests pass. `requirements` take the place of the
        project's virtual environment.
        """
        from .projects.changing import change_files

        return change_files(self._services, Path(path), text, tests, examples, retire, requirements, author)

    def build_into(
        self,
        path: str | PathLike[str],
        task: str,
        *,
        examples: Sequence[str] = (),
        tests: Text | None = None,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> ProjectChange:
        """Like `change_files`, for new code in one file, which need not exist yet."""
        from .projects.changing import change_files

        given = (task, tests, examples, retire, requirements, author)
        return change_files(self._services, Path(path), *given, is_addition=True)

    def rename_in(
        self, path: str | PathLike[str], old: str, new: str, *, requirements: Sequence[str] = ()
    ) -> ProjectChange:
        """Renames a definition at `path` throughout its project. A dotted `new` name moves it."""
        from .change.edit import Edit
        from .projects.changing import edit_files

        return edit_files(self._services, Path(path), Edit(rename=((old, new),)), requirements)

    def remove_from(
        self, path: str | PathLike[str], name: str, *, requirements: Sequence[str] = ()
    ) -> ProjectChange:
        """Removes a definition at `path` that no other code uses, with its tests."""
        from .change.edit import Edit
        from .projects.changing import edit_files

        return edit_files(self._services, Path(path), Edit(remove=(name,)), requirements)

    def compare_releases(
        self,
        old: str | PathLike[str],
        new: str | PathLike[str] = ".",
        *,
        within: str | PathLike[str] = ".",
        requirements: Sequence[str] = (),
    ) -> Impact:
        """What changed between two folders or git revisions of a package, and the bump that it needs.

        `within` is where the package is in each: from the top of a folder, or from here in a revision.
        """
        from .projects.releases import compare_releases

        return compare_releases(self._services, old, new, Path(within), requirements)

    def proposal(self, run: int) -> Proposal:
        """What a change's run came to, accepted or not."""
        return proposal.kept_with(self._store, run)

    def accept(self, run: int | None = None, *, retire: Sequence[str] = (), take: bool = True) -> Proposal:
        """Stores a proposal, by default the newest, with no model. `retire` names its conflicts.

        Pass `take=False` when you accept on someone else's behalf, so that `@implement` does not run it.
        """
        accepted = proposal.accept(self._store, run, (retire,) if isinstance(retire, str) else retire)
        if take and accepted.run is not None:
            self.take(accepted.run)
        return accepted

    @asks_an_agent
    def ask(
        self,
        question: str,
        *,
        returns: Any = str,
        tools: Tools = (),
        allow: Sequence[str] = (),
        folder: str | PathLike[str] = ".",
    ) -> Any:
        """Answers a question with the registry, the folder's files and `tools`, as a valid `returns`.

        Raises UnsolvedError if the agent runs out of steps or time. See `chat` for the other arguments.
        """
        with self.chat(tools=tools, allow=allow, folder=folder) as chat:
            return chat.ask(question, returns=returns)

    def chat(
        self,
        conversation: int | None = None,
        *,
        tools: Tools = (),
        allow: Sequence[str] = (),
        approve: Consent | None = None,
        folder: str | PathLike[str] = ".",
    ) -> Chat:
        """Starts a conversation with the agent, or continues a stored one. Close it when done.

        `tools` are functions of yours that it may call; they run in this process. It writes a file only
        if `allow` holds "write_file", or if `approve` agrees to the diff.
        """
        from .agent.chat import Chat

        return Chat(self._services, conversation, tools, allow, approve, Path(folder))

    def conversations(
        self, *, limit: int = 20, folder: str | PathLike[str] | None = None
    ) -> builtins.list[Conversation]:
        """Those begun in `folder`, or all. The one that was last spoken in comes first."""
        return self._store.conversations.recent(
            limit, None if folder is None else str(Path(folder).resolve())
        )

    def resume(
        self, run: int | None = None, *, force: bool = False, replan: bool = False, revive: bool = True
    ) -> Result:
        """Carries out a run's unfinished steps; by default those of the newest run that has some.

        `force` takes the run from a process that seems to be at work on it. With `replan`, a step that fails
        is split into smaller ones, once. Without `revive`, a run that was cancelled stays so.
        """
        from .runs.lifecycle import carry_out

        if run is None:
            stored = (each for each in self.runs(limit=200) if "project" not in each.request)
            unfinished = (each.id for each in stored if each.status in ("interrupted", "error", "failed"))
            if (run := next(unfinished, None)) is None:
                raise NotFoundError("No run is left unfinished.", "`toolcrib runs` lists them.")
        self._check_resumable(run)
        return carry_out(self._services, run, force=force, replan=replan, revive=revive)

    def requeue(self, run: int, *, harder: bool = False) -> int:
        """Queues a run that has stopped, for a worker to resume. `harder` gives a new run, of high effort."""
        from .runs.lifecycle import requeue

        self._check_resumable(run)
        return requeue(self._store, run, harder=harder)

    def _check_resumable(self, run: int) -> None:
        if project := self._store.runs.get(run).request.get("project"):
            message = f"Run {run} worked on the files in {project}, so it cannot be resumed."
            raise InputError(message, "Ask for the change again there.")

    def cancel(self, run: int) -> None:
        """Stops a queued or running run, from any process. Its finished steps are kept."""
        ownership.cancel(self._store.runs, run)

    def run(self, run: int) -> Run:
        return ownership.as_it_is(self._store.runs.get(run))

    def runs(
        self, *, limit: int = 20, status: str | None = None, before: int | None = None
    ) -> builtins.list[Run]:
        """Newest first. A status is queued, running, done, failed, cancelled, interrupted or error."""
        return [ownership.as_it_is(run) for run in self._store.runs.recent(limit, status, before)]

    def count_runs(self, status: str) -> int:
        return self._store.runs.count(status)

    def events(self, run: int, after: int = 0) -> builtins.list[tuple[int, Event]]:
        """A run's events with their ids, which rise: every prompt, reply and verdict."""
        from .runs.event_log import replay

        return replay(self._store.runs, run, after)

    def get(self, ref: str) -> Component:
        """`ref` is `name`, `name@1`, `name@1.2.0` or `name_1_2_0`, or any of these after `module.`."""
        return self._store.get(ref)

    def list(
        self,
        *,
        kind: Kind | None = None,
        evidence: Evidence | None = None,
        after: str = "",
        limit: int | None = None,
        module: str | None = None,
    ) -> Iterator[Component]:
        """The newest version of each component, by name."""
        return self._store.list(kind=kind, evidence=evidence, after=after, limit=limit, module=module)

    def count(
        self, *, kind: Kind | None = None, evidence: Evidence | None = None, module: str | None = None
    ) -> int:
        """How many components `list` gives."""
        return self._store.count(kind=kind, evidence=evidence, module=module)

    def search(
        self,
        text: str,
        *,
        kind: Kind | None = None,
        evidence: Evidence | None = None,
        limit: int = 10,
        module: str | None = None,
    ) -> builtins.list[Component]:
        """The best matches first."""
        return self._store.search(
            text, kind=kind, evidence=evidence, limit=limit, module=module, embedder=self._services.embedder
        )

    def history(self, name: str) -> builtins.list[Component]:
        """Every version, oldest first, beginning with those under its earlier names."""
        return proposal.list_history(self._store, name)

    def modules(self) -> dict[str, int]:
        """How many components each module has, by name."""
        return self._store.modules()

    def expand(self, *refs: str) -> builtins.list[str]:
        """These references, with the name of a module or a package replaced by those of its components."""
        return self._store.expand(refs)

    def closure(self, *refs: str) -> builtins.list[Component]:
        """These components or modules and all that they depend on, dependencies first."""
        return self._store.closure([self.get(ref) for ref in self.expand(*refs)])

    def dependents(self, ref: str) -> builtins.list[Component]:
        """The components that depend directly on any version of this one."""
        return self._store.dependents(self.get(ref).key)

    def read_files(self, ref: str) -> builtins.list[SourceFile]:
        """The file that holds a component, or the files of a module, with the line of each definition."""
        from .listing import read_files

        return read_files(self._store, ref)

    def find_unreached(self, snapshot: str) -> dict[str, set[int]]:
        """Runs the tests of a file's `snapshot`, and gives by path the lines that none of them reaches."""
        from .listing import find_unreached

        return find_unreached(self._store, self._services.verifier, snapshot)

    def list_imports(self, *refs: str, name: str) -> builtins.list[str]:
        """The statements that import these components or modules from a new export or wheel of this name."""
        from .listing import list_imports

        return list_imports(self._store, refs, name)

    def diff(self, old: str, new: str) -> str:
        """A unified diff of two versions."""
        from ..registry.compatibility.changes import diff

        return diff(self.get(old), self.get(new))

    def compare(self, old: str, new: str) -> Comparison:
        """What two versions of a component do differently, on their tests' inputs and variations of them."""
        from ..engine.call.differences import compare_behaviour

        before, after = self.get(old), self.get(new)
        closures = [self._store.closure([version], tests=True) for version in (before, after)]
        return compare_behaviour(self._services.verifier, before, after, *closures)

    def add(
        self,
        source: str | PathLike[str],
        *,
        tests: str | PathLike[str] | None = None,
        update: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
        module: str = "",
        mine: bool = False,
    ) -> Result:
        """Verifies and stores a module's definitions, or an export. A `Path` is a file; a `str` is code.

        `author` says who wrote the tests. `retire` names old tests that an update may leave behind.
        `module` names the module that they go into, where they may be namesakes of another module's.
        An export's tests are stored as the export's, unless you say that they are `mine`.
        """
        from ..engine.add.module import add
        from ..engine.sandbox.environments import vouch

        requirements = (requirements,) if isinstance(requirements, str) else requirements
        vouch(requirements)
        return add(
            self._store,
            self._services.verifier,
            source,
            tests=tests,
            update=update,
            retire=retire,
            requirements=requirements,
            author=author,
            module=module,
            mine=mine,
            listener=self._services.listener,
        )

    def submit_tests(self, ref: str, *, use_model: bool = True, author: Author = "user") -> int:
        """Records what `test` would do for a stored component or module. `resume` carries the run out."""
        from .plans.request import Request

        self.closure(ref)
        request = Request(f"Write tests for {ref}", author=author).to_json() | {
            "cover": ref,
            "use_model": use_model,
        }
        return self._store.runs.start(request["task"], request, status="queued")

    def test(
        self,
        target: str | PathLike[str],
        *,
        use_model: bool = True,
        requirements: Sequence[str] = (),
        dry_run: bool = False,
    ) -> Tested:
        """Writes tests that record what code does, where its tests miss lines or faults.

        A `str` names a stored component or module, whose tests are stored unless this is a `dry_run`.
        A `Path` is a file or a package, which may import the `requirements`. Nothing is written there until
        you call the result's `patch.write()`.
        """
        from ..engine.models.client import ModelClient
        from .testing import cover_files, cover_stored

        services = self._services
        may_ask = use_model and not services.settings.frozen
        client = ModelClient(services.model, services.listener) if may_ask else None
        if not isinstance(target, str):
            return cover_files(services, Path(target), requirements, client)
        if requirements:
            raise InputError(f"{target} is stored with its requirements.", "Leave them out.")
        return cover_stored(services, target, client, dry_run=dry_run)

    def verify(self, *refs: str) -> Iterator[Component]:
        """Tests these components again, or all of them, and yields each with its new evidence."""
        from ..engine.admission.reverify import verify

        return verify(self._store, self._services.verifier, refs, self._services.listener)

    def doubted(self) -> builtins.list[Component]:
        """The components whose newest version has doubts that nobody has settled."""
        return self._store.doubted()

    def questions(self, ref: str) -> builtins.list[Doubt]:
        """What to `settle`: a version's doubts, and calls to confirm if only a model has tested it."""
        from ..engine.admission.settling import questions

        return questions(self._store, self._services.verifier, self.get(ref))

    def settle(self, ref: str, doubt: Doubt, answer: str = "") -> Component:
        """Settles one of a version's `questions`, and gives the version with its new evidence.

        `answer` is what the doubt's call should give, such as "4" or "raises ValueError", and becomes your
        test. If the code fails it, the version is `failing` until you `change` it. Without an answer, the
        doubt is dismissed.
        """
        from ..engine.admission.settling import settle

        return settle(self._store, self._services.verifier, self.get(ref), doubt, answer.strip())

    def upgrade(self, *refs: str) -> Result:
        """Carries the newest versions of these components, or of all, through their dependents."""
        from ..engine.admission.upgrade import upgrade

        return upgrade(self._store, self._services.verifier, refs, self._services.listener)

    def yank(self, ref: str, *, undo: bool = False) -> Component:
        """Hides a version. Pins to it still resolve."""
        return self._store.yank(ref, undo=undo)

    def prune(self, *, dry_run: bool = False, only: Sequence[str] | None = None) -> builtins.list[Component]:
        """Removes the yanked and superseded versions that nothing needs.

        `only` holds the ids that a dry run gave: exactly those go, or none if one is needed by now.
        """
        unneeded = self._store.prunable() if only is None else [self.get(ref) for ref in only]
        if not dry_run:
            self._store.prune([component.id for component in unneeded])
        return unneeded

    def call(
        self, ref: str, args: Sequence[object] = (), kwargs: Mapping[str, object] | None = None
    ) -> Returned:
        """Calls a component in the sandbox."""
        from ..engine.call.sandboxed import call

        return call(self._store, self._services.verifier, ref, args, kwargs or {})

    def evaluate(self, ref: str, expression: str) -> Returned:
        """Evaluates a Python expression that uses a component, in the sandbox. No argument is converted."""
        from ..engine.call.sandboxed import evaluate

        return evaluate(self._store, self._services.verifier, ref, expression)

    def export(
        self, *refs: str, to: str | PathLike[str], flat: bool = False, remove: Sequence[str] = ()
    ) -> Shipment:
        """Makes the folder `to` a package that holds these components, or adds them to it.

        With `flat`, each file keeps its own path, for a folder on `sys.path`. `remove` takes members out.
        """
        from ..engine.export.exporter import export

        remove = [remove] if isinstance(remove, str) else remove
        return export(self._store, self._services.verifier, refs, Path(to), flat=flat, remove=remove)

    def sync(self, folder: str | PathLike[str], *, check: bool = False, force: bool = False) -> Shipment:
        """Brings an export up to date within compatible versions, or added files to their newest.

        `check` only says what would change. `force` writes over edits that stand in the way, and keeps each
        such file as NAME.orig.
        """
        from ..engine.add.layout import is_export
        from ..engine.export.exporter import sync
        from ..engine.export.origin import find_origins, sync_origins

        if not is_export(Path(folder)) and (origins := find_origins(self._store, Path(folder))):
            return sync_origins(self._store, Path(folder), origins, check=check, force=force)
        return sync(self._store, self._services.verifier, Path(folder), check=check, force=force)

    def wheel(self, *refs: str, name: str, to: str | PathLike[str], version: str = "1.0.0") -> Path:
        """Builds a wheel that pip installs."""
        from ..engine.export.wheel import wheel

        return wheel(self._store, self._services.verifier, refs, name=name, folder=Path(to), version=version)
