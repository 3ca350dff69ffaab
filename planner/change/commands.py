"""Changes to stored code that need no model: a rename, a removal, or code that the caller brings."""

from dataclasses import replace

from ...engine.add.inputs import Text, read_code
from ...engine.results import Failure
from ...registry.component import Author
from ...registry.source.syntax import one_per_line, parse_file
from ..plans.request import Request
from ..services import Services
from .edit import Edit
from .proposal import Proposal, accept, as_kept
from .propose import make_proposal
from .revise import operate
from .target import Target


def rename(
    services: Services, ref: str, new: str, *, author: Author = "user", dry_run: bool = False
) -> Proposal:
    """`ref` may be a method, as in `Cart.total`. A `new` name with a module moves the definition there."""
    ref, name = _split(services, ref)
    return _carry_out(services, ref, f"Rename {name} to {new}", Edit(rename=((name, new),)), author, dry_run)


def remove(services: Services, ref: str, *, author: Author = "user", dry_run: bool = False) -> Proposal:
    """Its tests go with it. Unless the `author` is the user, those that the user wrote are conflicts."""
    ref, name = _split(services, ref)
    return _carry_out(services, ref, f"Remove {name}", Edit(remove=(name,)), author, dry_run)


def apply_source(
    services: Services,
    ref: str,
    source: Text,
    *,
    tests: Text | None = None,
    author: Author = "user",
    dry_run: bool = False,
) -> Proposal:
    """Splices definitions into the file of `ref`, as if a model had written them."""
    codes = [read_code(source, "source"), read_code(tests or "", "tests")]
    for code in codes:
        parse_file(*code)
    edit = Edit(one_per_line(codes[0][0]), one_per_line(codes[1][0]))
    return _carry_out(services, ref, f"Edit {ref}", edit, author, dry_run)


def _split(services: Services, ref: str) -> tuple[str, str]:
    """The component, and the name in its file of what is meant: itself, or one of its methods."""
    owner, _, member = ref.strip().rpartition(".")
    if "@" not in ref and not services.store.find(ref) and (found := owner and services.store.find(owner)):
        return found.key, f"{owner.rpartition('.')[2]}.{member}"
    component = services.store.get(ref)
    return ref, member if member in component.names else component.name


def _carry_out(
    services: Services, ref: str, task: str, edit: Edit, author: Author, dry_run: bool
) -> Proposal:
    store, verifier = services.store, services.verifier
    request = Request(task, change=ref, words=task, author=author, dry_run=dry_run)
    target = Target(store, verifier, request)
    revised = operate(verifier, replace(target.make_goal(), test_author=author), edit)
    if isinstance(revised, Failure):
        return Proposal(failures=(revised,))
    retired = ()
    if edit.remove and author == "user":
        retired = tuple(each.test for each in revised.conflicts)
        revised = replace(revised, conflicts=(), waits=False)
    if edit.source and author == "model":
        revised = replace(revised, model=author)
    proposal = make_proposal(store, verifier, target, revised)
    if not proposal.ok:
        return proposal
    run = store.runs.start(task, request.to_json())
    proposal = replace(proposal, run=run, retired=retired)
    store.runs.update(run, status="proposed", result=as_kept(proposal))
    return proposal if dry_run or proposal.waits else accept(store, run, ())
