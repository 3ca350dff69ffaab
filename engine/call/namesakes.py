"""Code about a component whose closure has other components of the same names."""

from collections.abc import Sequence

from ...registry.component import Component


def meant_by(component: Component, closure: Sequence[Component]) -> str:
    """Import lines after which a name means what it does in the component's own code.

    The sandbox offers the closure's names, among which a namesake may stand for another.
    """
    members = {member.key: member for member in closure}
    meant = {
        name: members[pin.name]
        for pin in component.pins
        if pin.name in members
        for name in pin.exported
        if name in pin.bound
    }
    meant |= dict.fromkeys(component.names, component)
    return "".join(
        f"from {holder.import_name} import {name}\n"
        for name, holder in meant.items()
        if any(name in other.names and other.key != holder.key for other in closure)
    )
