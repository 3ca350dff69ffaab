"""Commands that prepare a project and check the machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from ..engine.config.settings import Settings, load_settings
from ..engine.models import Finding, diagnose
from ..registry.errors import ToolcribError
from ..registry.store.store import Store
from .options import Db, Json, ModelName, Yes
from .output import count, note, show, show_json
from .progress import Display
from .tables import show_table


def init(
    agent: Annotated[
        bool, typer.Option("--agent", help="Make no registry: give toolcrib to this project's coding agents.")
    ] = False,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Make a registry in this folder, for this project and the folders below it."""
    if agent:
        from .agent_setup import set_up_agents

        return set_up_agents(db, yes=yes, as_json=as_json)
    location = load_settings({"db": db}).db if db else str(Path("registry.db").absolute())
    existed = "://" in location or Path(location).exists()
    with Store(location) as store:
        if as_json:
            show_json({"database": store.location, "created": not existed, "components": store.count()})
        elif existed:
            show(f"{store.location} holds {count(store.count(), 'component')}.")
        else:
            show(f"Made {location}")
    if not db and load_settings().db != location:
        note("A setting such as TOOLCRIB_DB names another registry; commands will use that one.", "yellow")


def allow(
    requirements: Annotated[list[str], typer.Argument(metavar="REQUIREMENT...", help="Such as 'numpy>=2'.")],
) -> None:
    """Agree that these packages are installed for the sandbox when stored code needs them."""
    from ..engine.sandbox.environments import vouch

    vouch(requirements, must_save=True)
    show(f"Allowed {', '.join(requirements)}")


def doctor(
    try_: Annotated[bool, typer.Option("--try", help="Score the model on a few small tasks.")] = False,
    model: ModelName = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Say what was found (server, model, sandbox, database) and what to do about the rest."""
    if try_:
        _try_model(model, as_json)
        return
    with Display() as display:
        settings = load_settings({"db": db, "model": model}, listener=display)
    findings = [
        *diagnose(settings),
        _examined("sandbox", _sandbox, settings),
        _examined("database", _database, settings),
    ]
    if as_json:
        show_json([vars(finding) for finding in findings])
    for finding in () if as_json else findings:
        verdict = ("ok      ", "green") if finding.ok else ("missing ", "red")
        show(verdict, (f"{finding.topic:<9}", "bold"), finding.detail)
        if finding.advice:
            show(" " * 17, finding.advice)
    if not all(finding.ok for finding in findings):
        raise typer.Exit(3)


def _try_model(model: str | None, as_json: bool) -> None:
    from ..planner.trial import try_model

    with Display() as display:
        scores = list(try_model({"model": model}, display))
    best = max(scores, key=lambda score: score.rank)
    if as_json:
        show_json({"scores": [vars(score) for score in scores], "profile": best.profile})
        return
    headings = [name.upper() for name in vars(best)]
    show_table(headings, ([(str(value), "") for value in vars(score).values()] for score in scores))
    if best.right:
        show(f"The profile {best.profile} suits it. To choose that, set TOOLCRIB_PROFILE={best.profile}.")
    else:
        show("It got no task right. Try a larger model, with --model.")


def _examined(topic: str, examine: Callable[[Settings], str], settings: Settings) -> Finding:
    try:
        return Finding(topic, True, examine(settings), "")
    except ToolcribError as error:
        return Finding(topic, False, error.message, error.hint)


def _sandbox(settings: Settings) -> str:
    from ..engine.verifier import Verifier

    with Verifier(settings) as verifier:
        return verifier.sandbox_name()


def _database(settings: Settings) -> str:
    if "://" not in settings.db and not Path(settings.db).exists():
        return f"{settings.db}, to be made on first use"
    with Store(settings.db) as store:
        return f"{store.location}, {count(store.count(), 'component')}"


COMMANDS = {"init": init, "allow": allow, "doctor": doctor}
