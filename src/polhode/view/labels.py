"""The names of quantities on a plot's axes, with their units."""

from polhode.elements.element import Element
from polhode.elements.marker import Marker

_UNITS = {
    "m": (
        "position",
        "center_of_mass",
        "contact_point",
        "distance",
        "travel",
        "stretch",
        "length",
        "gap",
        "depth",
        "center_of_buoyancy",
        "shape",
        "displacement",
        "segment_gaps",
    ),
    "1/m": ("curvature",),
    "m³": ("submerged_volume",),
    "m/s": ("velocity", "gap_rate", "slip_velocity", "speed"),
    "m/s²": ("acceleration", "proper_acceleration"),
    "rad": ("angle",),
    "rad/s": ("angular_velocity", "local_angular_velocity", "spin"),
    "rad/s²": ("angular_acceleration",),
    "N": (
        "force",
        "local_force",
        "tension",
        "tooth_force",
        "normal_force",
        "friction_force",
        "section_force",
        "drive_force",
        "circle_forces",
        "segment_forces",
    ),
    "N m": ("torque", "local_torque", "section_torque", "circle_torques"),
    "kg m/s": ("momentum",),
    "kg m²/s": ("angular_momentum",),
    "W": ("power",),
    "J": ("energy", "work", "dissipated"),
    "Pa": ("pressures", "stress", "von_mises"),
    "Pa/s": ("pressure_rates",),
    "m³/s": ("flows",),
}
_UNIT_OF = {name: unit for unit, names in _UNITS.items() for name in names}
# For a coordinate in m, and for one in rad.
_UNIT_BY_COORDINATE = {
    name: {"m": along, "rad": about}
    for along, about, names in (
        ("m", "rad", ("coordinate", "deflection")),
        ("m/s", "rad/s", ("rate", "deflection_rate")),
        ("N", "N m", ("effort", "restoring_force", "limit_effort", "friction_effort")),
    )
    for name in names
}


def unit_of(item: Element | Marker | None, quantity: str) -> str | None:
    """With no item, it is a quantity of the whole model."""
    unit = _UNIT_OF.get(quantity)
    if quantity in _UNIT_BY_COORDINATE and isinstance(item, Element) and item.kind != "ode":
        units = _UNIT_BY_COORDINATE[quantity]
        unit = units.get(item._coordinate_unit() or "", " or ".join(units.values()))
    return unit


def axis_label(item: Element | Marker | None, quantity: str) -> str:
    return quantity.replace("_", " ") + (f" ({unit})" if (unit := unit_of(item, quantity)) else "")
