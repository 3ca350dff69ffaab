"""Code about a component whose closure has other components of the same names."""

from collections.abc import Sequence

from ...registry.component import Component
from ...registry.package.fronts import holders
from ...registry.package.naming import module_name

PACKAGE = "components"
"""What the sandbox calls a rendered closure."""


def meant_by(component: Component, closure: Sequence[Component]) -> str:
    """Import lines after which a name means what it does in the component's own code.

    The sandbox offers the public names of the package's front, where a namesake may stand for another.
    """
    meant = {name: pin.name for pin in component.pins for name in pin.exported if name in pin.bound}
    meant |= dict.fromkeys(component.names, component.key)
    offered = {name: holder.key for name, holder in holders(closure).items() if not name.startswith("_")}
    return "".join(
        f"from {PACKAGE}.{module_name(key)} import {name}\n"
        for name, key in meant.items()
        if offered.get(name) != key
    )
