"""What every job works with. The costly parts start on first use, so that a query starts fast."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..engine.config.settings import load_settings
from ..registry.errors import InputError
from ..registry.store.store import Store

if TYPE_CHECKING:
    from ..engine.events import Choose, Consent, Listener
    from ..engine.models import Model
    from ..engine.project.reading import Project
    from ..engine.retrieval.finder import Finder
    from ..engine.verifier import Verifier
    from ..registry.search.semantic import Embedder
    from .plans.plan import Plan


class Services:
    """Threads may share one."""

    def __init__(
        self,
        overrides: Mapping[str, object],
        listener: Listener | None = None,
        consent: Consent | None = None,
        choose: Choose | None = None,
        edit_plan: Callable[[Plan], Plan] | None = None,
    ) -> None:
        self.listener: Listener = listener or (lambda event: None)
        self.choose, self.edit_plan = choose, edit_plan
        self.settings = load_settings(overrides, consent=consent, listener=self.listener)
        self.store = Store(self.settings.db)
        self._consent = consent
        self._starting, self._connecting = threading.Lock(), threading.Lock()
        self._connections = ExitStack()
        self._verifier: Verifier | None = None
        self._embedder: Embedder | None = None
        self._models: dict[str, Model] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._connections:
            self.forget_models()
            if self._verifier:
                self._verifier.close()
            self.store.close()

    @property
    def verifier(self) -> Verifier:
        from ..engine.verifier import Verifier

        with self._starting:
            self._verifier = self._verifier or Verifier(self.settings, self.listener, self._consent)
            return self._verifier.using(self.store)

    @contextmanager
    def open_sandbox(self, path: Path, requirements: Sequence[str] = ()) -> Iterator[Verifier]:
        """A sandbox with the virtual environment of the path's project, or else with `requirements`."""
        from ..engine.project.reading import find_folders
        from ..engine.sandbox.environments import vouch
        from ..engine.sandbox.venvs import find_site_packages
        from ..engine.verifier import Verifier

        vouch(requirements)
        packages = None if requirements else find_site_packages(*find_folders(path), self.listener)
        with ExitStack() as opened:
            own = packages and Verifier(self.settings, self.listener, self._consent, packages)
            verifier = opened.enter_context(own) if own else self.verifier
            verifier.warm(requirements, reruns=False)
            yield verifier

    @contextmanager
    def open_project(
        self,
        path: Path,
        tests: Path | None = None,
        requirements: Sequence[str] = (),
        *,
        may_be_new: bool = False,
    ) -> Iterator[tuple[Project, Verifier]]:
        """The project of a path, and its sandbox."""
        from ..engine.project.reading import read_project

        with self.open_sandbox(path, requirements) as verifier:
            project = read_project(path, tests, may_be_new=may_be_new)
            snapshot = project.snapshot.edit(requirements=tuple(requirements))
            yield replace(project, snapshot=snapshot), verifier

    @property
    def embedder(self) -> Embedder | None:
        with self._starting:
            if self.settings.embeddings and self._embedder is None:
                from ..engine.retrieval.embeddings import load_embedder

                self._embedder = load_embedder(self.listener)
            return self._embedder

    @property
    def finder(self) -> Finder:
        from ..engine.retrieval.finder import Finder

        return Finder(self.store, self.embedder)

    def model(self, name: str = "") -> Model:
        """The model of this name, or the one in the settings. Its server is looked for on the first call."""
        from ..engine.models import connect

        if self.settings.frozen:
            raise InputError("The setting `frozen` forbids calling a model.", "Unset it to build.")
        with self._connecting:
            if name not in self._models:
                opened = connect(self.settings, self.listener, self._consent, model=name)
                self._models[name] = self._connections.enter_context(opened)
            return self._models[name]

    def forget_models(self) -> None:
        """Has the next request look for a server afresh."""
        self._models.clear()
