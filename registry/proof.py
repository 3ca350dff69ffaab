"""A component's evidence in plain words."""

from .records import Component


def proof(component: Component) -> str:
    """One line: how many tests pass, whose they are, their coverage and the mutants that they catch."""
    found = component.verification
    if found is None or not found.passed:
        return "its last verification failed"
    text = "1 test passes" if found.tests == 1 else f"{found.tests} tests pass"
    if found.user_tested:
        text += ", yours among them" if any(s.author == "model" for s in component.suites) else " (yours)"
    elif any(suite.author == "user" for suite in component.suites):
        text += ", but yours would pass without it"
    else:
        text += " (written by a model)"
    if found.coverage is not None:
        # Rounding must not claim that every line ran.
        text += f"; {found.coverage if found.coverage == 1 else min(found.coverage, 0.99):.0%} of lines run"
    if found.mutants:
        text += f"; {found.mutants_killed} of {found.mutants} deliberate faults caught"
    return text
