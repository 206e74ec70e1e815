"""One model's elements made again in another, with new names and at another pose."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import singledispatchmethod
from math import pi
from typing import Any, TypeVar, overload

import numpy as np

from polhode.api.container import Container, Key
from polhode.api.remaker import Remaker
from polhode.api.rigid_motion import RigidMotion
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body
from polhode.elements.bodies.planar_body import PlanarBody
from polhode.elements.bodies.point_mass import PointMass
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.bodies.rotor import Rotor
from polhode.elements.bodies.slider import Slider
from polhode.elements.connector import Connector
from polhode.elements.contacts.contact import Contact, has_surface
from polhode.elements.contacts.obstacle import Obstacle
from polhode.elements.control.sensing import Sensing
from polhode.elements.element import Element
from polhode.elements.flexible.flexible_body import ElasticBody
from polhode.elements.flexible.line import Line
from polhode.elements.forces.added_mass import moved_to
from polhode.elements.forces.buoyancy import Buoyancy
from polhode.elements.forces.distributed_load import DistributedLoad
from polhode.elements.forces.force_element import ForceElement
from polhode.elements.forces.loads import Force, Load
from polhode.elements.joints.constraint import Constraint
from polhode.elements.machines.rope import Rope
from polhode.elements.marker import Marker, Placing
from polhode.elements.recipe import Recipe
from polhode.elements.water import Water, Wave
from polhode.errors import ModelError, ModelWarning
from polhode.shapes.compound import Compound, Part
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Sphere
from polhode.spatial.vectors import IDENTITY, ZERO, norm, unit
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import apply

T = TypeVar("T", bound=Element | Marker)
Changes = dict[str, Any]
_ALIGNED = 1e-9  # Of unit vectors that must be the same.


class Inclusion:
    """What `model.include(other)` added. `part[x]` is the copy of an element, a marker or a name of `other`.

    `ground` is the marker at which the other model's world lies. Iterating gives the elements.
    """

    def __init__(self, source: Container, model: Container, copy_of: Callable[[Any], Any]) -> None:
        self._source, self._model, self._copy_of = source, model, copy_of

    @property
    def ground(self) -> Marker:
        """The marker at which the other model's world lies."""
        return self[self._source.ground._origin]

    @overload
    def __getitem__(self, key: T) -> T: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: Key) -> Any:
        if (item := self._source._own(key)) is self._source.ground:
            return self.ground
        if (copy := self._copy_of(item)) is None:
            raise ModelError(f"{item!r} was left out, since it matched no pair of shapes.")
        return self._model._own(copy)

    def __iter__(self) -> Iterator[Any]:
        copies = map(self._copy_of, self._source._elements)
        return (self._model._own(copy) for copy in copies if copy is not None)

    def __repr__(self) -> str:
        return f"Inclusion of {len(list(self))} element(s) at {shown(value_of(self.ground.local_position))}"


class Mover(Remaker):
    """All that the source says in world axes is said again for its world's new pose."""

    def __init__(
        self, given: Arguments, source: Container, model: Container, prefix: str, motion: RigidMotion
    ) -> None:
        super().__init__(Container(source.ground, source._gravity, source._elements), ground=model.ground)
        self._given, self._model, self._prefix, self._motion = given, model, prefix, motion
        self._markers: dict[Marker, Marker] = {}
        self._shaped = [*filter(has_surface, (*source.bodies, *source.obstacles))]

    def elements(self) -> list[Element]:
        for kind, catalog in self._source._catalogs.items():
            for name in (item.name for item in catalog if item.name is not None):
                if self._prefix + name in self._model._catalogs[kind]:
                    self._given.refuse(
                        f"the model already has a {kind} named {self._prefix + name!r}. Give another prefix=."
                    )
        self.name_markers(self._source.ground)
        has_pair = len(self._shaped) > 1 or any(x._meshed for x in self._shaped)
        idle = [x for x in self._source.contacts if x.between is None and not has_pair]
        for rule in idle:
            warnings.warn(
                f"model.include: {rule!r} is left out, since it holds only among the included shapes, and there "
                "is no pair of those. Add a Contact to the model that includes them.",
                ModelWarning,
                stacklevel=3,
            )
        return [self.element(old) for old in self._source._elements if old not in idle]

    def inclusion(self) -> Inclusion:
        return Inclusion(self._source, self._model, self._copy_of)

    def _copy_of(self, item: Element | Marker) -> Element | Marker | None:
        return self.marker(item) if isinstance(item, Marker) else self._new.get(item)

    def _relate(self, old: Element, new: Element) -> None:
        """A source may be included twice, so its elements stand for neither."""
        merged = old._record.merged.items()
        new._record.merged = {self._prefix + joint: self._prefix + link for joint, link in merged}

    def _class_for(self, old: Element) -> type[Element]:
        if self._motion.moves and isinstance(old, (ForceElement, Constraint)):
            return self._motion.with_hooks(type(old))
        return type(old)

    def marker(self, old: Marker) -> Marker:
        body = self.element(old.body)  # That makes its named markers.
        if old not in self._markers:
            name = None if old.name is None else self._prefix + old.name
            self._markers[old] = new = self._placing(old).on(body, name=name)
            if self._motion.moves and (old._winding is not ZERO or new._winding is not ZERO):
                # Joints count their turns as before, whatever the angle of a planar body has become.
                vars(new)["_winding"] = self._motion.vector(old._winding)
        return self._markers[old]

    def _placing(self, old: Marker) -> Placing:
        placing, motion, body = old._how_placed(), self._motion, old.body
        method, arguments, turn = placing.method, placing.recipe.keywords, placing.turn
        positional = placing.recipe.positional
        if motion.moves and (body is self._source.ground or isinstance(body, PointMass)):  # World axes.
            place = motion.point if body is self._source.ground else motion.vector
            method, arguments, turn = "at", {"show": old.show}, None
            positional = place(old.local_position), motion.vector(old.local_rotation)
        elif motion.moves and method == "at_world":
            arguments, positional = placing.recipe.arguments(type(body).at_world), ()
            arguments["point"] = motion.point(arguments["point"])
            turn = motion.vector(IDENTITY if turn is None else turn) if motion.turns else turn
        elif motion.moves and method == "_origin" and old._winding is not ZERO:  # It gets its own winding.
            method, arguments = "at", {"show": False}
        return Placing(method, Recipe(positional, arguments), turn, placing.winding)

    def _arguments(self, old: Element, arguments: Changes) -> Changes:
        arguments = arguments | ({} if old.name is None else {"name": self._prefix + old.name})
        if isinstance(old, Contact) and old.between is None:
            arguments["between"] = self._shaped, self._shaped
        if self._motion.moves:
            for name, value in arguments.items():  # Where a body stood for a marker, the marker is moved.
                if isinstance(value, Body) and isinstance(marker := vars(old).get(name), Marker):
                    arguments[name] = marker
            if isinstance(old, Sensing):
                arguments |= {name: self._motion.sensing(x) for name, x in arguments.items() if callable(x)}
            elif any(isinstance(x, Marker) for x in getattr(old, "reads", ())):
                arguments |= {name: self._motion.function(x) for name, x in arguments.items() if callable(x)}
            arguments |= self._moved(old)
        return self._followed(arguments)

    @singledispatchmethod
    def _moved(self, old: Element) -> Changes:
        """The arguments that are in world axes. Most elements know only their markers."""
        if isinstance(old, Body):
            self._given.refuse(f"{old!r} is of a kind that cannot be moved. Leave position and rotation out.")
        return {}

    @_moved.register
    def _connector(self, old: Connector) -> Changes:
        return {} if old.at is None else {"at": None}

    @_moved.register
    def _rope(self, old: Rope) -> Changes:
        return {"path": old.path}  # It has markers where bodies were given.

    def _pose(self, old: Any) -> Changes:
        return {"position": self._motion.point(old.position), "rotation": self._motion.vector(old.rotation)}

    def _vectors(self, old: Element, *names: str) -> Changes:
        return {name: self._motion.vector(getattr(old, name)) for name in names}

    @_moved.register
    def _obstacle(self, old: Obstacle) -> Changes:
        return self._pose(old) | {"quaternion_wxyz": None}

    @_moved.register
    def _free_body(self, old: RigidBody | ElasticBody) -> Changes:
        unused = {"quaternion_wxyz": None, "local_angular_velocity": None}
        return self._pose(old) | self._vectors(old, "velocity", "angular_velocity") | unused

    @_moved.register
    def _rotor(self, old: Rotor) -> Changes:
        return self._pose(old) | self._vectors(old, "axis")

    @_moved.register
    def _slider(self, old: Slider) -> Changes:
        return self._pose(old) | self._vectors(old, "axis", "velocity")

    @_moved.register
    def _point_mass(self, old: PointMass) -> Changes:
        changes = {"position": self._motion.point(old.position)} | self._vectors(old, "velocity")
        if self._motion.turns:  # It keeps the world's axes, so what it carries is turned in them.
            changes |= self._vectors(old, "center_of_mass")
            changes |= {"shape": self._turned(old.shape), "visual": self._turned(old.visual)}
        return changes

    def _turned(self, shape: Shape | None) -> Shape | None:
        if shape is None or isinstance(shape, Sphere):
            return shape
        return Compound(Part(shape, rotation=self._motion.rotation))

    def _level(self, old: PlanarBody | Line) -> Changes:
        if norm(value_of(self._motion.rotation)[:, 2] - IDENTITY[2]) > _ALIGNED:
            self._given.refuse(
                f"{old!r} lies in the x-y plane, and the rotation {shown(value_of(self._motion.rotation))} would "
                "tilt it. Give a rotation about z."
            )
        return {"velocity": self._motion.vector(old.velocity)[:2]}

    @_moved.register
    def _planar_body(self, old: PlanarBody) -> Changes:
        R = self._motion.rotation
        angle = old.angle + apply("atan2", R[1, 0], R[0, 0])
        return self._level(old) | {"position": self._motion.point(old.position), "angle": angle}

    @_moved.register
    def _line(self, old: Line) -> Changes:
        point, path = self._motion.point, old.path
        if path is not None:
            changes: Changes = {"path": lambda u: point(path(u))}
        else:
            asked = old._record.recipe.keywords
            changes = {"start": point(asked.get("start") if asked.get("start") is not None else ZERO)}
            changes["end"] = point(asked["end"])
            if old.through is not None:
                changes["through"] = [point(p) for p in np.atleast_2d(np.array(old.through))]
        if old._planar:
            return changes | self._level(old)
        y_axis = self._motion.vector(old._section(0.0).rotation[:, 1])
        return changes | self._vectors(old, "velocity", "angular_velocity") | {"y_axis": y_axis}

    @_moved.register
    def _load(self, old: Load | DistributedLoad) -> Changes:
        if callable(old.value):
            planar = old.beam._planar if isinstance(old, DistributedLoad) else old._planar
            widen = getattr(old, "_in_plane", Force._in_plane).widen if planar else np.asarray
            return {"value": self._motion.function(old.value, None if old.local else widen)}
        return {} if old.local else self._vectors(old, "value")

    @_moved.register
    def _buoyancy(self, old: Buoyancy) -> Changes:
        if not (isinstance(old.body, PointMass) and self._motion.turns):
            return {}
        points = None if old.points is None else [self._motion.vector(p) for p in old.points]
        changes: Changes = {"shape": self._turned(old.shape), "points": points}
        if old._drag is not None and np.ptp(value_of(old._drag)):
            self._given.refuse(
                f"{old!r} has a drag for each of the world's axes, which cannot turn. Use a RigidBody."
            )
        if isinstance(old._added, np.ndarray):
            back = np.array([self._motion.vector(axis) for axis in np.eye(3)])
            changes["added_mass"] = moved_to(old._added, np.zeros(3), back)
        return changes

    @_moved.register
    def _water(self, old: Water) -> Changes:
        gravity, up = self._model.gravity, self._motion.vector(old.up)
        if norm(unit(-gravity) - value_of(up)) > _ALIGNED:
            self._given.refuse(
                f"the surface of {old!r} would face {shown(value_of(up))}, but gravity is {shown(gravity)}. "
                "Give a rotation that keeps it level."
            )
        shift = np.array(self._motion.p_WO)

        def moved(wave: Wave) -> Wave:
            direction = self._motion.vector(wave.direction)
            k = (
                2 * pi / wave.wavelength
                if wave.period is None
                else (2 * pi / wave.period) ** 2 / norm(gravity)
            )
            along = unit(direction - up * (up @ direction))
            return replace(wave, direction=direction, phase=wave.phase - k * (along @ shift))

        waves = list(map(moved, old.waves))
        return {"level": old.level + up @ shift, "waves": waves} | self._vectors(old, "current")
