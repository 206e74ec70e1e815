"""Whether worlds can share one run's set-up. That depends on what their parameters act on."""

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.node import Kind
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.errors import ModelError
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.tree.tree import Tree
from polhode.simulation.choice import tree_for
from polhode.simulation.meshes import has_mesh
from polhode.simulation.options import Options
from polhode.simulation.worlds.numbers import Worlds
from polhode.spatial.vectors import ZERO
from polhode.symbolic.parameter import Parameter, parameters_in
from polhode.symbolic.tree import numbers_in
from polhode.system.system import System


def tree_for_all(worlds: Worlds, options: Options) -> Tree | None:
    """With contact it is that of a single run, since another formulation may part from it at any impact."""
    return None if worlds.retraced else tree_for(worlds.base, options, many=not has_contact(worlds.base))


def are_likely_to_share(worlds: Worlds, options: Options) -> bool:
    """To the end of their runs. It sets no run up, and serves only to size the pieces of a sweep."""
    tree, base = tree_for_all(worlds, options), worlds.base
    if not (options.step and has_contact(base)):
        return tree is not None and tree.is_clear_at_first
    if worlds.retraced or has_mesh(base):
        return False
    try:
        return share_geometry(worlds) and (tree is not None or share_matrices(worlds))
    except ModelError:  # Each world reports it.
        return False


def _shape_numbers(owner: Element) -> list[object]:
    """Those of a body's shape about its centre of mass, or of an obstacle in the world."""
    own, numbers = vars(owner), list[object]()
    for leaf in own["shape"]._leaves():
        sizes = [x for x in vars(leaf.shape).values() if not isinstance(x, np.ndarray) or x.dtype == object]
        numbers += [leaf.position, leaf.rotation, sizes]
    if isinstance(owner, Body):
        return [*numbers, owner._anchor_for(ZERO)[1], own["center_of_mass"]]
    return [*numbers, own["position"], own["rotation"]]


def _geometry_parameters(system: System) -> set[Parameter]:
    from polhode.formulations.contact.blueprint import blueprint_of

    batches, numbers = system.structure.batches, list[object]()
    numbers += [
        table for batch, table in zip(batches, system.tables(), strict=True) if batch.laws[0].coordinates
    ]
    for owner in blueprint_of(system).pairs.owners:
        numbers += _shape_numbers(owner)
        if owner.kind == "body" and owner._record.is_link:  # Links that overlap as built do not collide.
            numbers += [owner.position, owner.rotation]
    return set(parameters_in(numbers_in(numbers)))


def share_geometry(worlds: Worlds) -> bool:
    """Whether their contacts differ in no shape, obstacle, limit or joint's friction."""
    from polhode.formulations.contact.blueprint import blueprint_of  # It brings in the contact solver.

    base = worlds.base
    if share_geometry not in base.derived:
        base.derived.setdefault(share_geometry, _geometry_parameters(base))
    has_own_size = bool(blueprint_of(base).parts.moving)
    return base.derived[share_geometry].isdisjoint(worlds.values) and (has_own_size or _share_size(worlds))


def switches_contacts(system: System) -> bool:
    """Whether an Event may engage or release a contact, a limit or a friction. The workspace says which are active."""
    structure = system.structure
    return any(
        x.kind == "contact" or any(law.coordinates for law in structure.laws_of(x))
        for x in structure.switches
    )


def share_sights(worlds: Worlds) -> bool:
    """Whether their range finders are alike, and see the same shapes."""
    from polhode.trajectory.sensing.scenery import with_shapes

    base = worlds.base
    if share_sights not in base.derived:
        rays = [(x._directions, x.max_distance) for x in base.elements if isinstance(x, RangeFinder)]
        numbers = [rays, *map(_shape_numbers, with_shapes(base.elements))]
        base.derived.setdefault(share_sights, set(parameters_in(numbers_in(numbers))))
    return base.derived[share_sights].isdisjoint(worlds.values)


def _share_size(worlds: Worlds) -> bool:
    with np.errstate(all="ignore"):
        return bool((worlds.lengths() == worlds.base.length).all())


def share_matrices(worlds: Worlds) -> bool:
    """Whether they have the same masses, constraints and size as built, by which absolute coordinates are scaled."""
    base, layout = worlds.base, worlds.base.layout
    tables = [
        table
        for batch, table in zip(base.structure.batches, worlds.tables, strict=True)
        if batch.laws[0].form["inertia"]
        or any(node.kind in (Kind.GAP, Kind.SLIP) for node in batch.laws[0].nodes)
    ]
    # Free bodies have the same matrices wherever they lie.
    anywhere = layout.rows == layout.state_rows and base.length > 0
    kinds = (Kind.ROTATION,) if anywhere else (Kind.VECTOR, Kind.ROTATION)
    poses = [node.q for node in layout.nodes if node.kind in kinds]
    return not worlds.varies([tables, poses]) and _share_size(worlds)
