"""A robot with a slider for each joint, or for each control."""

import math

from polhode.api.model import Model
from polhode.api.simulation import Simulation
from polhode.api.state import State
from polhode.elements.forces.drive import Drive
from polhode.elements.joints.axial import Prismatic, Revolute
from polhode.elements.joints.coupling import Gear
from polhode.elements.joints.motion import Motion
from polhode.symbolic.parameter import Parameter, entries_of, value_of
from polhode.view.controls import Buttons
from polhode.view.live_player import can_be_pushed
from polhode.view.slider import Slider
from polhode.view.viewer import Viewer

_STEP = 0.002  # In s, with contact. It is MJCF's usual one, and keeps a walking robot ahead of real time.


class PosingViewer(Viewer):
    """It adds a `Motion` to the model for each hinge and slide that follows no other.

    Time passes only if that leaves something free, such as a floating base.
    """

    def __init__(self, model: Model, *, title: str = "polhode", speed: float | None = None) -> None:
        followers = [driver._coupled[-1][0] for driver in model.drivers if isinstance(driver, Gear)]
        state, self._targets, spans = model.state(), [], []
        for joint in model.joints:
            if isinstance(joint, Revolute | Prismatic) and joint not in followers:
                reach, unit = (math.pi, "rad") if isinstance(joint, Revolute) else (1.0, "m")
                now = round(float(state[joint].coordinate), 12)  # Without what assembly leaves of a zero.
                least, most = (-math.inf, math.inf) if joint.limits is None else map(value_of, joint.limits)
                low, high = (x if math.isfinite(x) else now + math.copysign(reach, x) for x in (least, most))
                target = Parameter(f"{joint.name or repr(joint)} ({unit})", min(max(now, low), high))
                model.add(Motion(joint, target))
                self._targets.append(target)
                spans.append((low, high, (least, most)))
        hide = ("joints", "forces", "markers", "trails")
        self._simulation = simulation = Simulation(model)
        super().__init__(simulation, title=title, speed=speed, hide=hide, restart=self._first_pose)
        self._start, self._timed = simulation.state, can_be_pushed(simulation)
        for target, (low, high, limits) in zip(self._targets, spans, strict=True):
            if low < high:
                self._add(Slider(*self._setting(target, None), low, high, limits))
        if self._controls and not self._timed:
            self._add(Buttons([("Restart", self._first_pose, "r")]))

    def _first_pose(self) -> None:
        for target in self._targets:
            self._simulation.set(target, target.value)
        self._simulation.state = self._start


class ControlViewer(Viewer):
    """A model of `read_mjcf`, with a slider for each control and for each axis of each mocap body."""

    def __init__(
        self, model: Model, start: State | None, *, title: str = "polhode", speed: float | None = None
    ) -> None:
        simulation = Simulation(model, start=start, step=_STEP if model.contacts else None)
        super().__init__(simulation, title=title, speed=speed, hide=("joints", "forces", "markers", "trails"))
        for drive in model.drivers:
            if isinstance(drive, Drive) and isinstance(drive.control, Parameter):
                _, read, write = self._setting(drive.control, None)
                is_open = drive.control_range is None
                low, high = (-1.0, 1.0) if is_open else value_of(drive.control_range).tolist()
                limits = (-math.inf, math.inf) if is_open else (low, high)
                self._add(Slider(str(drive.name), read, write, low, high, limits))
        for entry in (entry for position, _ in model.mocap.values() for entry in entries_of(position)):
            if entry in simulation._values:
                self._add(Slider(*self._setting(entry, None), entry.value - 1.0, entry.value + 1.0))
