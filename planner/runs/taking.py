"""Which versions the user has taken, and `@implement` may therefore run outside the sandbox.

The record is in the result of the run that delivered them, so it is shipped with the registry. A server,
an agent or `upgrade` can store a version, but leaves no such record.
"""

from ...registry.store.runs import Run, Runs

_PAGE = 100


def take(runs: Runs, number: int) -> None:
    """Records that the user has taken what a run delivered, with the dependencies that it pins."""
    run = runs.get(number)
    if run.result and (ids := _list_delivered(run)):
        runs.update(number, result=run.result | {"taken": ids})


def is_taken(runs: Runs, component_id: str) -> bool:
    before = None
    while page := runs.recent(_PAGE, None, before):
        if any(component_id in _list_taken(run) for run in page):
            return True
        before = page[-1].id
    return False


def _list_taken(run: Run) -> list[str]:
    # A run with no format is older than this record. If it built stubs, no server or agent began it.
    if "format" not in run.request and run.request.get("planning") == "given":
        return _list_delivered(run)
    return (run.result or {}).get("taken", [])


def _list_delivered(run: Run) -> list[str]:
    return [component["id"] for component in (run.result or {}).get("components", [])]
