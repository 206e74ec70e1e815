"""The model: what users build."""

import warnings
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np

from polhode.aliases import Number, RotationLike, Vector
from polhode.analysis.mobility import Mobility, mobility
from polhode.api.carried import carried_by, taking
from polhode.api.container import Container
from polhode.api.free_bodies import ByBody, with_free_bodies
from polhode.api.inclusion import Inclusion, Mover
from polhode.api.keyframes import Keyframes
from polhode.api.ode import RightHandSide, right_hand_side
from polhode.api.parcel import Parcelled
from polhode.api.recipes import kept, with_recipe
from polhode.api.remaker import Remaker
from polhode.api.rigid_motion import RigidMotion
from polhode.api.state import State, assembled, state_of
from polhode.api.systems import Systems
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.ground import Ground
from polhode.elements.control.conditions import checked_switchables
from polhode.elements.element import Element, Origin, latest_model
from polhode.elements.joints.coordinate import checked_joint
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker
from polhode.errors import ModelError, ModelWarning
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.parameter import Parameter, value_of
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.io.mjcf.keys import Keys

E = TypeVar("E", bound=Element)
# By joints or their names. Keys are invariant, so a union would refuse a dict of one kind.
ByJoint: TypeAlias = Mapping[Any, Number | Vector]


class Model(Container, Parcelled):
    """Bodies, and the joints and forces between them, under a uniform `gravity` in m/s².

    `model.ground` is the world. `model[name]` finds an element, and so do `model.bodies[name]`,
    `.joints`, `.drivers`, `.forces`, `.odes`, `.sampled`, `.events`, `.obstacles`, `.contacts`, `.waters`,
    `.sensors` and `.markers`.

    One from `read_mjcf` also has `controls`, a `Parameter` with a number for each actuator, or None without any;
    and `mocap`, the `Parameter`s of each mocap body's position (m) and quaternion by its name.

    Iterating over `model.bodies` or the like gives the elements, unnamed ones included. An element belongs to
    one model.

    Printing a model or a result notes what has no effect: obstacles without a `Contact`, a `Contact` without
    shapes, `Water` without `Buoyancy`, and gravity along z on planar bodies. It also notes a hinge whose limits
    look like degrees.

    A model or a `Dynamics` is pickled with its lambdas, and gives the same bits in a process with the same
    processor and versions. Elements, markers and `Parameter`s that are pickled in the same call arrive as its
    own. The same holds for `copy.deepcopy`.
    """

    def __init__(self, gravity: Vector = (0.0, 0.0, 0.0)) -> None:
        super().__init__(Ground("ground"), np.zeros(3))
        self.gravity = gravity
        self.ground._record.model = self
        latest_model.not_added = self.ground._record.not_added
        self._systems = Systems()
        self._checked = 0  # How many elements are known to have all that they need.
        self.controls: Parameter | None = None
        self.mocap: dict[str, tuple[Parameter, Parameter]] = {}
        self._keys: Keys | None = None

    @property
    def keyframes(self) -> Mapping[str, State]:
        """The states of its MJCF file's keyframes, by name."""
        return Keyframes(self)

    @property
    def gravity(self) -> Array:
        """The acceleration of free fall, in m/s²."""
        return super().gravity

    @gravity.setter
    def gravity(self, value: Vector) -> None:
        self._gravity = Arguments("Model").vector("gravity", value, planar=True)

    def add(self, element: E, *, active: bool = True) -> E:
        """Add a body, a joint, a force or any other element, and return it.

        With `active=False`, a joint, a driver, a force or a contact does nothing until an `Event` engages it.
        """
        if getattr(element, "kind", None) == "marker":
            raise ModelError(f"{element!r} needs no add: a marker is part of its body.")
        if not isinstance(element, Element):
            raise ModelError(
                f"model.add was given {shown(element)}. Give one body, joint or force. A Parameter needs no add."
            )
        element._finish()
        if not active:
            checked_switchables(Arguments("model.add"), "with active=False, it", [element])
        element._note_added()
        if element._record.model is not None or element in self:
            whose = "this" if element in self else "another"
            raise ModelError(f"{element!r} is already in {whose} model. Make a new one to add.")
        if any(self._member_for(needed) not in (needed, None) for needed in element._needs()):
            element = Remaker(self).made(element)
        self._refuse_missing(element, not_yet=True)
        self._insert(element)
        element._record.model, element._record.active = self, bool(active)
        return element

    def copy(self) -> "Model":
        """A model to change without changing this one. It has the same `Parameter`s, functions and shapes.

        This model's elements and markers stand for their copies, in it and in its results.

        The `Parameter`s of `copy.deepcopy(model)` are its own.
        """
        self._refuse_incomplete()
        twin = Model(self._gravity)
        twin.ground._record.recipe = self.ground._record.recipe
        twin.controls, twin.mocap, twin._keys = self.controls, dict(self.mocap), self._keys
        twin._hold(())
        remaker = Remaker(self, ground=twin.ground)
        remaker.name_markers(self.ground)
        twin._become([remaker.element(element) for element in self._elements], like=self)
        return twin

    __copy__ = copy

    def replace(self, element: E | str, /, **changes: object) -> E:
        """Make an element again with these arguments changed, put it in the old one's place, and return it.

        The model is then as if it had been built so: all that refers to the element is made again too.
        The old elements and markers stand for the new ones from then on. Earlier results do not change.

        What defaults to its value as built is worked out again. A marker from `at` keeps its place on the body;
        one from `at_world` or `at=` keeps its place in the world. To take an argument back, give its default,
        as in `at=None`. A new `mass` takes `density` back, and the reverse. A `Simulation` made earlier does
        not change.

        The old elements' own attributes keep the old values. So read those from `model[name]`, and let a
        function use no element that it was not passed.
        """
        old = self._own(element)
        if isinstance(old, Marker) or old is self.ground:
            raise ModelError(
                f"model.replace: {old!r} cannot be replaced. Replace the element that is attached to it, as in "
                "model.replace(joint, a=body.at(...))."
            )
        remaker = Remaker(self, changed=(old, changes))
        new = remaker.element(old)
        elements, watched = [remaker.element(own) for own in self._elements], self._elements
        self._become(elements)
        watched.append(new)  # A Simulation that holds the former list warns that it goes on without it.
        return cast(E, new)

    def include(
        self,
        other: "Model",
        prefix: str = "",
        *,
        position: Vector | None = None,
        rotation: RotationLike | None = None,
        quaternion_wxyz: Vector | None = None,
    ) -> Inclusion:
        """Add a copy of all that is in `other`, whose world lies at this `position` (m) and `rotation`.

        Each name gets the `prefix`. What is returned finds the copies by `other`'s own elements, markers and
        names. Gravity is this model's, and `other` does not change.

        A model may be included many times. The `ground` of what is returned is the marker at the pose.

        - Bodies, obstacles, water, markers on the ground, and loads in world axes all move to the pose. Your
          functions and hooks go on seeing `other`'s world axes.
        - Planar bodies turn only about z, and water must stay level.
        - A `Contact` without `between=` holds among the included shapes. Add one of your own for the rest.
        - The copies share their `Parameter`s with `other`.
        """
        given = Arguments("model.include")
        if not isinstance(prefix, str):
            given.refuse(f"prefix is {shown(prefix)}. Give text, such as 'left_'.")
        motion = RigidMotion.checked(given, position, rotation, quaternion_wxyz)
        mover = Mover(given, checked_model(given, other, ()), self, prefix, motion)
        named = self.ground._record.named_markers
        count = len(named)
        try:
            self._become([*self._elements, *mover.elements()], in_place=True)
        except BaseException:
            del named[count:]
            self._become(self._elements, in_place=True)
            raise
        return mover.inclusion()

    def _become(
        self, elements: list[Element], *, like: "Model | None" = None, in_place: bool = False
    ) -> None:
        """Hold these elements, or refuse and stay as it is.

        The markers keep their order, or take that in the model it is `like`. `in_place` keeps the list of
        elements, which a Simulation watches.
        """
        Container(self.ground, self._gravity, elements)  # It refuses a name that is taken.
        former, known = self._elements, set(self._elements)
        for element in (element for element in elements if element not in known):
            for needed in element._needs():
                if needed._record.model not in (None, self):
                    self._refuse_missing(element, not_yet=True)
        self._hold(elements, [marker.name for marker in (like or self).markers])
        if in_place:
            former[:], self._elements = self._elements, former
        self._checked = 0
        for element in elements:
            element._record.model = self

    def _register(self, marker: Marker) -> None:
        if self._member_for(marker) is marker.body:  # Or else it follows its body's replacement.
            super()._register(marker)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_systems": Systems()}

    def _refuse_missing(self, element: Element, *, not_yet: bool = False) -> None:
        for needed in element._needs():
            if self._member_for(needed) is not needed and not (not_yet and needed._record.model is None):
                if needed._record.model is None:
                    raise ModelError(
                        f"{element!r} uses {needed!r}, which is not in the model. Add it with model.add."
                    )
                raise ModelError(
                    f"{element!r} uses {needed!r} of another model. Use this model's own bodies, markers and ground."
                )

    def _warn_of_unadded(self, kinds: Collection[str] | None = None) -> None:
        """Once for each element, of these kinds or of any, that was made for this model and never added."""
        self._refuse_incomplete()
        origins: dict[Origin, None] = {}
        for part in (self.ground, *self._elements):
            waiting = part._record.not_added
            for made in [made for made in waiting if kinds is None or made.kind in kinds]:
                del waiting[made]
                if not made.is_added:
                    origins[made] = None
        for made in origins:
            message = (
                f"{made.label} was made ({made.file}, line {made.line}) but not added to the model, so it has "
                "no effect. Write model.add(...) around it, or make it only when you add it."
            )
            warnings.warn_explicit(message, ModelWarning, made.file, made.line)

    def _refuse_incomplete(self, *extra: Element) -> None:
        for element in (*self._elements[self._checked :], *extra):
            self._refuse_missing(element)
        self._checked = len(self._elements)

    def _system(self, *extra: Element) -> System:
        self._refuse_incomplete(*extra)
        return self._systems.system([*self._elements, *extra], self._gravity)

    def state(
        self,
        *,
        coordinates: ByJoint | None = None,
        rates: ByJoint | None = None,
        poses: ByBody | None = None,
        velocities: ByBody | None = None,
    ) -> State:
        """The state as built; or, assembled, with these joints at these `coordinates` and `rates`.

        Both are `{joint: value}`, in m or rad and in m/s or rad/s. The other joints stay as built where they
        can, and loops keep their branch. Gears in mesh and taut ropes pass the motion on. In a mechanism that
        floats, the first body stays as built.

        `poses` is `{body: position}` or `{body: (position, rotation)}`, and `velocities` is `{body: velocity}`
        or `{body: (velocity, angular_velocity)}`, in world axes. They are for free bodies, or markers on
        those. A body is free if no chain of joints ties it to the ground. All that is jointed to it moves with it.
        `None` leaves a value as built, and a planar body also takes an angle and a spin.
        """
        coordinates, rates, poses, velocities = kept((coordinates, rates, poses, velocities))

        def make(system: System, _: object) -> State:
            targets = self._targets("coordinates", coordinates), self._targets("rates", rates)
            if coordinates is None and rates is None:
                state = state_of(self.ground, system, system.as_built)
            else:
                state = assembled(self.ground, system, system.as_built, (), *targets, posing=True)
            if poses is None and velocities is None:
                return state
            return with_free_bodies(state, system, poses, velocities, targets)

        return with_recipe(make, self._system(), None, coordinates, rates, poses, velocities)

    def _targets(self, name: str, values: ByJoint | None) -> dict[tuple[Joint, int], float | None]:
        given = Arguments("model.state")
        if values is not None and not isinstance(values, Mapping):
            given.refuse(f"{name} is {shown(values)}. Give a dictionary {{joint: value}}.")
        targets: dict[tuple[Joint, int], float | None] = {}
        for key, value in (values or {}).items():
            joint = checked_joint(given, self.joints[key] if isinstance(key, str) else self._own(key))
            count = joint._drivable()
            shapes = [(count,), ()][: 1 + (count == 1)]
            numbers = given.array(f"{name}[{joint!r}]", value, f"{count} number(s)", *shapes)
            targets |= {
                (joint, i): number for i, number in enumerate(np.atleast_1d(value_of(numbers)).tolist())
            }
        return targets

    def check(self) -> Mobility:
        """The degrees of freedom, the redundant joints and the reactions that are not unique."""
        system = self._system()
        try:
            closed = assembled(self.ground, system, system.as_built, (), {}, {}, posing=False)._restart.onto(
                system
            )
        except ModelError:  # The report names the gaps.
            closed = system.as_built
        return mobility(AbsoluteProblem(system), system.as_built, closed)

    def ode(self, start: State | None = None) -> tuple[RightHandSide, Array]:
        """`(f, y0)` for `scipy.integrate.solve_ivp(f, span, y0)`. `f.state(t, y)` gives a `State`.

        `f` projects each state on the constraints before it evaluates it.

        It refuses `Sampled`, `Noise`, an `Event`, dry friction, and a contact between markers with `restitution`
        or `plasticity`. It raises an error where a limit is passed or shapes touch.
        """
        self._warn_of_unadded()
        with taking(carried := carried_by(start, self)):
            return right_hand_side(self.ground, self._system(), start, carried)


def checked_model(given: Arguments, model: Model, kinds: Collection[str] | None = None) -> Model:
    """`kinds` are those of the elements that count in the analysis, if not all do."""
    if not isinstance(model, Model):
        record = (
            " A result's model is a record of it: use the one that you built."
            if isinstance(model, Container)
            else ""
        )
        given.refuse(f"the model is a {type(model).__name__}. Give a polhode.Model.{record}")
    model._warn_of_unadded(kinds)
    return model
