"""The half of the Python API that needs no model. The engine is imported on use, so queries start fast."""

from __future__ import annotations

import builtins
import threading
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..engine.config.settings import load_settings
from ..registry.component import Author, Component, Evidence, Kind
from ..registry.store.store import Store

if TYPE_CHECKING:
    from ..engine.call.sandboxed import Returned
    from ..engine.events import Consent, Listener
    from ..engine.export.exporter import Shipment
    from ..engine.results import Result
    from ..engine.verifier import Verifier
    from ..registry.search.semantic import Embedder


class Library:
    def __init__(
        self,
        db: str | PathLike[str] | None = None,
        *,
        listener: Listener | None = None,
        consent: Consent | None = None,
        **settings: Any,
    ) -> None:
        """Opens a registry, creating or migrating it if need be.

        `listener` is given progress events. `consent` answers questions such as whether to download
        a model; without it the answer is no. Other keywords are settings, and outrank those in files.
        """
        self._listener: Listener = listener or (lambda event: None)
        self._consent: Consent = consent or (lambda question: False)
        overrides = {"db": None if db is None else str(db), **settings}
        self._settings = load_settings(overrides, consent=consent, listener=self._listener)
        self._store = Store(self._settings.db)
        self._lock = threading.RLock()
        self._started_verifier: Verifier | None = None
        self._loaded_embedder: Embedder | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops whatever was started, and closes the database."""
        if self._started_verifier:
            self._started_verifier.close()
        self._store.close()

    @property
    def location(self) -> str:
        """The database's path, or its URL without the password."""
        return self._store.location

    def get(self, ref: str) -> Component:
        """`ref` is `name`, `name@1`, `name@1.2.0` or `name_1_2_0`."""
        return self._store.get(ref)

    def list(
        self,
        *,
        kind: Kind | None = None,
        evidence: Evidence | None = None,
        after: str = "",
        limit: int | None = None,
    ) -> Iterator[Component]:
        """The newest version of each component, by name."""
        return self._store.list(kind=kind, evidence=evidence, after=after, limit=limit)

    def search(
        self, text: str, *, kind: Kind | None = None, evidence: Evidence | None = None, limit: int = 10
    ) -> builtins.list[Component]:
        """The best matches first."""
        return self._store.search(text, kind=kind, evidence=evidence, limit=limit, embedder=self._embedder)

    def history(self, name: str) -> builtins.list[Component]:
        """Every version, oldest first."""
        return self._store.history(name)

    def closure(self, *refs: str) -> builtins.list[Component]:
        """These components and all that they depend on, dependencies first."""
        return self._store.closure([self.get(ref) for ref in refs])

    def dependents(self, ref: str) -> builtins.list[Component]:
        """The components that depend directly on any version of this one."""
        return self._store.dependents(self.get(ref).name)

    def diff(self, old: str, new: str) -> str:
        """A unified diff of two versions."""
        from ..registry.compatibility.changes import diff

        return diff(self.get(old), self.get(new))

    def add(
        self,
        source: str | PathLike[str],
        *,
        tests: str | PathLike[str] | None = None,
        update: bool = False,
        retire: Sequence[str] = (),
        requirements: Sequence[str] = (),
        author: Author = "user",
    ) -> Result:
        """Verifies and stores a module's definitions, or an export. A `Path` is a file; a `str` is code.

        `author` says who wrote the tests. `retire` names old tests that an update may leave behind.
        """
        from ..engine.add.module import add
        from ..engine.sandbox.environments import vouch

        requirements = (requirements,) if isinstance(requirements, str) else requirements
        vouch(requirements)
        return add(
            self._store,
            self._verifier,
            source,
            tests=tests,
            update=update,
            retire=retire,
            requirements=requirements,
            author=author,
            listener=self._listener,
        )

    def verify(self, *refs: str) -> Iterator[Component]:
        """Tests these components again, or all of them, and yields each with its new evidence."""
        from ..engine.admission.reverify import verify

        return verify(self._store, self._verifier, refs, self._listener)

    def upgrade(self, *refs: str) -> Result:
        """Carries the newest versions of these components, or of all, through their dependents."""
        from ..engine.admission.upgrade import upgrade

        return upgrade(self._store, self._verifier, refs, self._listener)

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

        return call(self._store, self._verifier, ref, args, kwargs or {})

    def export(self, *refs: str, to: str | PathLike[str]) -> Shipment:
        """Makes the folder `to` a package that holds these components, or adds them to it."""
        from ..engine.export.exporter import export

        return export(self._store, self._verifier, refs, Path(to))

    def sync(self, folder: str | PathLike[str], *, check: bool = False) -> Shipment:
        """Brings an export up to date within compatible versions; `check` only says what would change."""
        from ..engine.export.exporter import sync

        return sync(self._store, self._verifier, Path(folder), check=check)

    def wheel(self, *refs: str, name: str, to: str | PathLike[str], version: str = "1.0.0") -> Path:
        """Builds a wheel that pip installs."""
        from ..engine.export.wheel import wheel

        return wheel(self._store, self._verifier, refs, name=name, folder=Path(to), version=version)

    @property
    def _verifier(self) -> Verifier:
        from ..engine.verifier import Verifier

        with self._lock:
            self._started_verifier = self._started_verifier or Verifier(self._settings, self._listener)
            return self._started_verifier

    @property
    def _embedder(self) -> Embedder | None:
        with self._lock:
            if self._settings.embeddings and self._loaded_embedder is None:
                from ..engine.retrieval.embeddings import load_embedder

                self._loaded_embedder = load_embedder(self._listener)
            return self._loaded_embedder
