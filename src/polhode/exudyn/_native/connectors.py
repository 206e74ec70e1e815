"""Which element each of Exudyn's connectors, joints and loads becomes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.elements.equations import World
from polhode.elements.forces.gravitation import Gravitation
from polhode.elements.forces.hydraulic_actuator import HydraulicActuator
from polhode.elements.forces.loads import Force, Torque
from polhode.elements.joints.axial import Revolute
from polhode.elements.joints.distance import Distance
from polhode.elements.joints.generic import GenericJoint, Spherical
from polhode.exudyn._items import Item
from polhode.exudyn._layout import equations_of, size_of
from polhode.exudyn._names import unsupported
from polhode.exudyn._native import coordinates, joints, springs
from polhode.exudyn._native.contacts import contact
from polhode.exudyn._native.loads import CoordinateLoad, LoadVector, Weight, load_fields
from polhode.exudyn._native.values import Values, steered
from polhode.exudyn._rotations import xyz_matrix
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.exudyn._native.translation import Translation

_SPRING = "stiffness damping activeConnector"
# The parameters that a pre-step function can set without the model being built again.
HOLDABLE = {
    kind: names.split()
    for kind, names in {
        "ObjectConnectorSpringDamper": f"{_SPRING} referenceLength force velocityOffset",
        "ObjectConnectorCartesianSpringDamper": f"{_SPRING} offset",
        "ObjectConnectorRigidBodySpringDamper": f"{_SPRING} offset",
        "ObjectConnectorLinearSpringDamper": f"{_SPRING} offset force velocityOffset axisMarker0",
        "ObjectConnectorTorsionalSpringDamper": f"{_SPRING} offset torque velocityOffset",
        "ObjectConnectorCoordinateSpringDamper": f"{_SPRING} offset",
        "ObjectConnectorHydraulicActuatorSimple": "valveOpening0 valveOpening1 systemPressure tankPressure",
        "ObjectConnectorDistance": "distance",
        "ObjectConnectorCoordinate": "offset factor1",
        "ObjectConnectorCoordinateVector": "offset",
        "ObjectJointGeneric": "offsetUserFunctionParameters",
        **dict.fromkeys(("LoadForceVector", "LoadTorqueVector", "LoadMassProportional"), "loadVector"),
        "LoadCoordinate": "load",
    }.items()
}
_BUSHING = "u_shift u_turn v_shift v_turn stiffness damping rotationMarker0 rotationMarker1 offset"
# Each spring's class, its user function, and that function's arguments after mbs, t and the item's number.
_SPRINGS: dict[str, tuple[Any, str, str]] = {
    "SpringDamper": (springs.SpringDamper, "springForce", "u v stiffness damping force"),
    "CartesianSpringDamper": (springs.CartesianSpringDamper, "springForce", "u v stiffness damping offset"),
    "LinearSpringDamper": (springs.LinearSpringDamper, "springForce", "u v stiffness damping offset"),
    "TorsionalSpringDamper": (springs.TorsionalSpringDamper, "springTorque", "u v stiffness damping offset"),
    "RigidBodySpringDamper": (springs.Bushing, "springForceTorque", _BUSHING),
    "CoordinateSpringDamper": (
        coordinates.CoordinateSpringDamper,
        "springForce",
        "u v stiffness damping offset",
    ),
}

# For each native multiplier, its place among Exudyn's and its sign there.
Reactions = tuple[list[int], Any]


def element_for(maker: "Translation", item: Item) -> tuple[Any, Reactions]:
    """None for one that is not active, unless its outputs need its law."""
    kind = item.kind.removeprefix("Object").removeprefix("Connector")
    if item.category == "Load":
        return _load(maker, item), ([], 1.0)
    if kind in _SPRINGS:
        return spring(maker, item), ([], 1.0)
    if kind == "Coordinate":
        return _coordinate_constraint(maker, item), ([0] * item["activeConnector"], 1.0)
    if kind == "CoordinateVector":
        rows = list(range(equations_of(item) * item["activeConnector"]))
        return _vector_constraint(maker, item) if rows else None, (rows, 1.0)
    ends = maker.ends(item)
    if kind.startswith("Contact") or kind == "RollingDiscPenalty":
        return contact(item, ends, maker.start.node(maker.items.nodes_of(item)[0])[0][0]), ([], 1.0)
    if not item["activeConnector"]:
        return None, ([], 1.0)
    if kind.startswith("Joint"):
        return _joint(maker, item, ends)
    if kind == "Gravity":
        own = {"constant": item["gravitationalConstant"], "softening": item["minDistanceRegularization"]}
        return Gravitation(*ends, masses=(item["mass0"], item["mass1"]), name=item.name, **own), ([], 1.0)
    if kind == "Distance":
        own, values = {"length": item["distance"], "name": item.name}, maker.values(item)
        rod = steered(Distance, _length, values, *ends, **own) if values.changing else Distance(*ends, **own)
        return rod, ([0], 1.0)
    return _hydraulics(maker, item, ends), ([], 1.0)


def _length(world: World, values: Values) -> dict[str, Any]:
    return {"length": values.at(world.t)["distance"]}


def _hydraulics(maker: "Translation", item: Item, ends: list[Any]) -> Any:
    p, pressures = item.values | maker.values(item).numbers, maker.state(maker.items.nodes_of(item)[0])[0]
    if len(pressures) != 2:
        item.refuse(
            f"its node has {len(pressures)} coordinate(s). Give a NodeGenericODE1 with the two pressures."
        )
    own = {
        "name": item.name,
        "pressures": pressures,
        "valves": (p["valveOpening0"], p["valveOpening1"]),
        "areas": (p["chamberCrossSection0"], p["chamberCrossSection1"]),
        "damping": p["actuatorDamping"],
        "hose_volumes": (p["hoseVolume0"], p["hoseVolume1"]),
        "retracted_length": p["offsetLength"],
        "bulk_modulus": p["oilBulkModulus"],
        "nominal_flow": p["nominalFlow"],
        "supply_pressure": p["systemPressure"],
        "tank_pressure": p["tankPressure"],
    }
    if p["useChamberVolumeChange"]:
        own |= {"stroke": p["strokeLength"], "hose_bulk_modulus": p["hoseBulkModulus"] or None}
        own |= {"cylinder_bulk_modulus": p["cylinderBulkModulus"] or None}
    return HydraulicActuator(*ends, **own)


def _signature(item: Item, names: str) -> Callable[[dict[str, Any]], list[Any]]:
    def arguments(p: dict[str, Any]) -> list[Any]:
        if "u_shift" in names:
            p = p | {f"{x}_{part}": p[x][k : k + 3] for x in "uv" for part, k in (("shift", 0), ("turn", 3))}
        return [*[item.index] * (item.category == "Object"), *(p[name] for name in names.split())]

    return arguments


def spring(maker: "Translation", item: Item, *, with_function: bool = True) -> Any:
    kind, function, names = _SPRINGS[item.kind.removeprefix("ObjectConnector")]
    own: dict[str, Any] = {"name": item.name, "values": maker.values(item)}
    if with_function:
        own["call"] = maker.call(item, f"{function}UserFunction", _signature(item, names))
    if kind is coordinates.CoordinateSpringDamper:
        return kind(maker.coordinate_ends(item), **own)
    for node in maker.items.nodes_of(item):
        own["memory"] = maker.memory(node)
        if kind is springs.TorsionalSpringDamper and own["memory"].q.size != 2:
            item.refuse(f"{node.label} has {own['memory'].q.size // 2} values. Give a data node with one.")
    if kind is springs.Bushing:
        own["intrinsic"] = item["useIntrinsicFormulation"]
        own["values"].numbers["skew"] = bool((item["stiffness"] != item["stiffness"].T).any())
        if with_function:
            own["renew"] = maker.call(item, "postNewtonStepUserFunction", _signature(item, f"data {names}"))
    return kind(*maker.ends(item), **own)


def load_vector(maker: "Translation", item: Item) -> LoadVector:
    name = "load" if item.kind == "LoadCoordinate" else "loadVector"
    call = maker.call(item, f"{name}UserFunction", _signature(item, name))
    return LoadVector(name, maker.values(item), call)


def _load(maker: "Translation", item: Item) -> Any:
    marker, vector = maker.items.markers[item["markerNumber"]], load_vector(maker, item)
    if item.kind == "LoadCoordinate":
        return CoordinateLoad(maker.coordinate(marker), vector, name=item.name)
    if item.kind == "LoadMassProportional":
        if item.index in maker.in_gravity:
            return None
        body = maker.items.objects[marker["bodyNumber"]]
        return Weight(maker.body(body), terms=maker.terms_of(body), vector=vector, name=item.name)
    kind, own = (
        Force if item.kind == "LoadForceVector" else Torque,
        {"local": item["bodyFixed"], "name": item.name},
    )
    if vector.call is None:
        return kind(maker.marker(marker), vector.values.numbers["loadVector"], **own)
    return steered(kind, load_fields, vector, maker.marker(marker), item["loadVector"], **own)


def offset_function(item: Item) -> tuple[str, str]:
    """The name of the function that moves a constraint, and of the parameter that it is given."""
    if item.kind == "ObjectJointGeneric":
        return "offsetUserFunction", "offsetUserFunctionParameters"
    return "offsetUserFunction_t" if item["velocityLevel"] else "offsetUserFunction", "offset"


def _offset_call(maker: "Translation", item: Item) -> Any:
    function, parameter = offset_function(item)
    if item.index in maker.plan.stepped_offsets:
        return None
    return maker.call(item, function, _signature(item, parameter))


def _coordinate_constraint(maker: "Translation", item: Item) -> Any:
    if item["offsetUserFunction_t"] and not item["offsetUserFunction"] and not item["velocityLevel"]:
        item.refuse("it has offsetUserFunction_t alone. Give offsetUserFunction too, or velocityLevel=True.")
    if item["offsetUserFunction"] and not item["offsetUserFunction_t"] and item["velocityLevel"]:
        item.refuse("with velocityLevel=True its velocity comes from offsetUserFunction_t. Give that.")
    own = {
        "values": maker.values(item),
        "on_velocities": item["velocityLevel"],
        "active": item["activeConnector"],
    }
    return coordinates.CoordinateConstraint(
        maker.coordinate_ends(item), call=_offset_call(maker, item), name=item.name, **own
    )


def _vector_constraint(maker: "Translation", item: Item) -> Any:
    def measured(nodes: list[Item]) -> coordinates.NodeCoordinates:
        return coordinates.NodeCoordinates([maker.holding(node, turning=True) for node in nodes])

    rows, values, blocks = equations_of(item), maker.values(item), []
    sides = [
        [node for node in maker.items.measured_nodes(marker) if size_of(node)]
        for marker in maker.items.markers_of(item)
    ]
    own = {"name": item.name, "values": values, "rows": rows, "on_velocities": item["velocityLevel"]}
    if call := maker.call(item, "constraintUserFunction", _signature(item, "q v velocityLevel")):
        return coordinates.CoordinateVectorConstraint((), whole=(measured(sides[0] + sides[1]), call), **own)
    if not item["offset"].size:
        values.numbers["offset"] = np.zeros(rows)
    for i, nodes in enumerate(sides):
        ends = np.cumsum([0, *map(size_of, nodes)])
        X, Y = (
            (2 * i - 1) * _columns(item, f"{name}Marker{i}", (rows, ends[-1]))
            for name in ("scaling", "quadraticTerm")
        )
        for node, first, last in zip(nodes, ends, ends[1:], strict=False):
            x, y = X[:, first:last], Y[:, first:last]
            if x.any() or y.any():
                blocks.append((measured([node]), x, y if y.any() else None))
    return coordinates.CoordinateVectorConstraint(blocks, **own)


def _columns(item: Item, name: str, shape: tuple[int, int]) -> Array:
    if item[name].size and item[name].shape != shape:
        item.refuse(f"{name} has the shape {item[name].shape}. Give {shape[0]} rows of {shape[1]} numbers.")
    return item[name] if item[name].size else np.zeros(shape)


def _joint(maker: "Translation", item: Item, ends: list[Any]) -> tuple[Any, Reactions]:
    kind, locked = item.kind.removeprefix("ObjectJoint"), item.values.get("constrainedAxes")
    rows = [0, 1] if locked is None else np.flatnonzero(locked).tolist()
    own: dict[str, Any] = {"name": item.name, "rows": tuple(rows)}
    if (
        kind == "Spherical"
        and len(rows) == 3
        and not any(end.body._planar for end in ends if end.body._record.nodes)
    ):
        return Spherical(*ends, name=item.name), (rows, 1.0)
    if kind in ("Spherical", "Revolute2D"):
        return joints.Spherical(*ends, **own), (rows, 1.0)
    if kind == "RollingDisc":
        own |= {"radius": item["discRadius"], "axis": item["discAxis"], "normal": item["planeNormal"]}
        return joints.RollingDisc(*ends, **own), (rows, 1.0)
    if kind == "Prismatic2D":
        rows = rows[: 1 + item["constrainRotation"]]
        own |= {"rows": tuple(rows), "axis": item["axisMarker0"], "normal": item["normalMarker1"]}
        return joints.Prismatic2D(*ends, **own), (rows, 1.0)
    return _frame_joint(maker, item, ends)


def _frame_joint(maker: "Translation", item: Item, ends: list[Any]) -> tuple[Any, Reactions]:
    kind = item.kind.removeprefix("ObjectJoint")
    fixed: dict[str, Any] = {"RevoluteZ": (1, 1, 1, 1, 1, 0), "PrismaticX": (0, 1, 1, 1, 1, 1)}
    locked = np.array(fixed[kind] if kind in fixed else item["constrainedAxes"], dtype=bool)
    if item.values.get("alternativeConstraints") and locked[3:].all():
        unsupported(
            f"{item.label}: alternativeConstraints", "Leave it out: the usual equations lock the same turns."
        )
    moved = kind == "Generic" and item["offsetUserFunction"] is not None
    reversal, signs = _reversal(ends, locked[3:], maker.first_offset(item)[3:] if moved else None)
    a, b = ends[0], ends[1] if reversal.min() > 0 else ends[1]._turned(np.diag(reversal))
    places = np.flatnonzero(locked).tolist() if kind == "Generic" else list(range(5))
    reactions = places, np.r_[np.ones(locked[:3].sum()), signs]
    if kind == "RevoluteZ":
        return Revolute(a, b, name=item.name), reactions
    own = {"locked": locked.tolist(), "name": item.name}
    if moved:
        return joints.GenericJoint(
            a, b, values=maker.values(item), call=_offset_call(maker, item), **own
        ), reactions
    return GenericJoint(a, b, **own), reactions


def _reversal(ends: list[Any], locked: Array, offset: Array | None) -> tuple[Array, Array]:
    """Exudyn's equations also hold with axes that point apart, which a native joint refuses.

    So this gives the signs that turn the second frame's axes round, and those of the multipliers then.
    """
    first, second = (end._as_built().rotation for end in ends)
    alignment = ((first if offset is None else first @ xyz_matrix(offset)) * second).sum(axis=0)
    if locked.all():
        s = _HALF_TURNS[(_HALF_TURNS @ alignment).argmax()]
        return s, s[[1, 0, 1]] * (1.0, -1.0, -1.0)
    free = int(locked.argmin())
    s = _HALF_TURNS[1 + (free + 1) % 3] if locked.sum() == 2 and alignment[free] < 0 else _HALF_TURNS[0]
    return s, s[locked]


_HALF_TURNS = np.array([(1.0, 1.0, 1.0), (1.0, -1.0, -1.0), (-1.0, 1.0, -1.0), (-1.0, -1.0, 1.0)])
