"""A chain of spans as a body: its markers, its outputs and its surface."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments, is_symbolic, shown
from polhode.elements.equations import Term
from polhode.elements.flexible.ancf_beam import ANCF_BEAM
from polhode.elements.flexible.cable import CABLES
from polhode.elements.flexible.deformable import Arrays, Deformable, Reader
from polhode.elements.flexible.exact_beam import EXACT_BEAM
from polhode.elements.flexible.planar_beam import PLANAR_BEAMS
from polhode.elements.flexible.profile import Profile, von_mises
from polhode.elements.flexible.span import Span, span_law
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.spatial.rotations import checked_pose
from polhode.spatial.vectors import ZERO, vector
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Scalar

_SLACK = 1e-9  # Of the length: within it, a marker lies at a joint.
_THINNEST_DRAWN = 0.002  # Of the length.
_THEORIES = (CABLES["lobatto"], *PLANAR_BEAMS.values(), EXACT_BEAM, ANCF_BEAM)  # Files number them so.


@dataclass
class Slender(Deformable):
    """A subclass makes the nodes and the spans, and passes them to `_chain`."""

    _form = "slender"

    def _chain(self, spans: Sequence[Span], profiles: Sequence[Profile], length: Any) -> None:
        """Each span's `start` is its arc length."""
        self._spans, self._profiles, self.length = spans, np.array(profiles), length
        self._record.sizes.append(length)

    @property
    def stations(self) -> Array:
        """The arc lengths in m at which results are given: the ends and the middle of each element."""
        starts = [span.start + half * span.length for span in self._spans for half in (0.0, 0.5)]
        return value_of(np.array([*starts, self.length]))

    def _terms(self) -> Sequence[Term]:
        return [Term(span_law, (span,)) for span in self._spans]

    def at(
        self,
        position: Any = None,
        rotation: Any = None,
        *,
        offset: Any = None,
        quaternion_wxyz: Any = None,
        transform: Any = None,
        name: str | None = None,
        show: bool = True,
    ) -> Marker:
        """The marker at the arc length `position`, in m from the start, with the section's axes there.

        `offset` is its y, or y and z, in the section. `(s, y, z)` gives all as one position. `rotation`,
        `quaternion_wxyz` and `transform` are in the section's axes.
        """
        given = self._marker_arguments(name)
        if isinstance(position, Scalar) or (position is not None and not np.ndim(position)):
            aside = np.ravel(
                given.array("offset", 0.0 if offset is None else offset, "y, or y and z", (), (1,), (2,))
            )
            position = (given.number("the arc length", position), *aside, 0.0)[:3]
        elif offset is not None:
            given.refuse("offset is given without an arc length. Write at(s, offset=(y, z)).")
        p, R = checked_pose(given, position, rotation, quaternion_wxyz, transform, planar=self._planar)
        span, xi = self._locate(given, p[0])
        return self._marker(given, p, R, name, show, ZERO, span.theory.anchor(span, xi, vector(0.0, *p[1:])))

    def at_world(self, point: Any, *, name: str | None = None, show: bool = True) -> Marker:
        """The marker that, as built, lies at this world point (m) and has the world's axes.

        It is fixed in the nearest section that passes through the point.
        """
        given = self._marker_arguments(name)
        p_WM = given.vector("point", point, planar=self._planar)
        s = self._nearest(value_of(p_WM))
        frame = self._section(s)
        p_SM = frame.rotation.T @ (p_WM - frame.position)
        if is_symbolic(
            p_SM
        ):  # The section must follow the parameters, which it does exactly on a straight beam.
            s = s + p_SM[0]
            frame = self._section(s)
            p_SM = frame.rotation.T @ (p_WM - frame.position)
        if abs(beyond := value_of(p_SM[0])) > 1e-6 * value_of(self.length):
            given.refuse(
                f"the point {shown(value_of(p_WM))} lies {abs(beyond):.3g} m beyond the end of the beam. "
                "Give a point on the beam or beside it."
            )
        return self.at(s, frame.rotation.T, offset=p_SM[1:], name=name, show=show)

    def _section(self, s: Any) -> Frame:
        return self.at(s)._as_built()

    def _nearest(self, point: Array) -> float:
        joints = [span.joints[0] for span in self._spans] + [self._spans[-1].joints[-1]]
        places = value_of(np.array([joint[0].q for joint in joints]))
        ends = self.stations[::2]
        s = float(ends[np.linalg.norm(places - point[: places.shape[1]], axis=1).argmin()])

        def ahead(s: float) -> float:
            frame = self._section(s)
            return float(value_of(frame.rotation)[:, 0] @ (point - value_of(frame.position)))

        slope, miss = 1.0, ahead(s)
        for _ in range(30):  # The secant method.
            moved = float(np.clip(s + miss / slope, 0.0, ends[-1]))
            if abs(moved - s) < 1e-13 * ends[-1]:
                break
            new = ahead(moved)
            s, miss, slope = moved, new, max((miss - new) / (moved - s), 0.05)
        return s

    def _locate(self, given: Arguments, s: Any) -> tuple[Span, Any]:
        def on_the_beam(s: float, length: float) -> None:
            if not -_SLACK * length <= s <= (1 + _SLACK) * length:
                given.refuse(
                    f"the arc length {shown(s)} is off the beam. Give one from 0 to {shown(length)}."
                )

        def in_its_span(xi: float) -> None:
            if not -1e-6 <= xi <= 1 + 1e-6:
                given.refuse(
                    f"a Parameter has moved it out of element {k} of the beam. Make the marker again, or place "
                    "it at a fixed share of the length."
                )

        given.require(on_the_beam, s, self.length)
        if s is self.length:
            return self._spans[-1], 1.0
        k = max(bisect_right(self._spans, value_of(s), key=lambda span: value_of(span.start)) - 1, 0)
        span = self._spans[k]
        xi = (s - span.start) / span.length
        if isinstance(xi, Scalar):
            given.require(in_its_span, xi)
            return span, xi
        half = round(2 * xi) / 2
        return span, half if abs(xi - half) * span.length <= _SLACK * value_of(self.length) else float(xi)

    def _joined(self, outputs: Arrays, position: Array) -> Arrays:
        constant = all(len(rule.points) == 1 for i, rule in self._spans[0].theory.rules.items() if i < 6)
        strains, forces = (_along(outputs[name], extrapolate=constant) for name in ("strains", "forces"))
        joined = {name: _along(outputs[name]) for name in ("shape", "section_rotation")} | {
            "strain": strains[..., :3],
            "curvature": strains[..., 3:],
            "section_force": forces[..., :3],
            "section_torque": forces[..., 3:],
        }
        profile = self._profile()
        if profile.per_force.all():
            force, torque = _by_span(forces[..., :3]), _by_span(forces[..., 3:])
            peak = profile.peak_stress(force, torque)
            joined |= {
                "stress": _along(peak),
                "von_mises": _along(von_mises(peak, profile.shear_stress(torque))),
            }
        return joined

    def _profile(self) -> Profile:
        """Its fields have the shape (spans, 1)."""
        return Profile(*value_of(self._profiles).T[:, :, None])

    def _faces(self) -> tuple[Array, bool]:
        """Each span has three rings of vertices, and a further ring closes each end of the beam."""
        around = self._profile().outline()[0].shape[-1]
        rings = np.arange((3 * len(self._spans) + 2) * around).reshape(-1, around)
        here, beside = rings[1:-1], np.roll(rings[1:-1], -1, axis=1)
        walls = [(here[:-1], beside[:-1], beside[1:]), (here[:-1], beside[1:], here[1:])]
        fan = np.column_stack([np.zeros(around - 2, int), np.arange(1, around - 1), np.arange(2, around)])
        faces = [np.stack(corners, axis=-1).reshape(-1, 3) for corners in walls]
        return np.concatenate([*faces, rings[0][fan[:, ::-1]], rings[-1][fan]]), True

    def _skin(self, read: Reader) -> Arrays:
        outputs, profile = (
            {name: _by_span(x) for name, x in read("outputs").items() if name in _DRAWN},
            self._profile(),
        )
        y, z = profile.outline()
        least = _THINNEST_DRAWN * value_of(self.length)
        drawn = Profile(profile.is_round, *np.maximum(profile[1:3], least)).outline()
        axes, curvature = outputs["section_rotation"][..., None, :, :], outputs["curvature"][..., None]
        skin = {
            "vertices": outputs["shape"][..., None, :]
            + axes[..., 1] * drawn[0][..., None]
            + axes[..., 2] * drawn[1][..., None],
            "strain": outputs["strain"][..., :1] + z * curvature[..., 1, :] - y * curvature[..., 2, :],
        }
        force, torque = outputs["section_force"], outputs["section_torque"]
        for along, across, x in (
            ("axial_force", "shear_force", force),
            ("torsion", "bending_moment", torque),
        ):
            for name, values in ((along, x[..., :1]), (across, np.hypot(x[..., 1:2], x[..., 2:]))):
                skin[name] = np.broadcast_to(values, skin["strain"].shape)
        if profile.per_force.all():
            mean, by_y, by_z = (x[..., None] for x in profile.stress_field(force, torque))
            skin["stress"] = von_mises(mean + y * by_y + z * by_z, profile.shear_stress(torque)[..., None])
        return {name: _capped(values) for name, values in skin.items()}

    def _stored(self) -> Arrays:
        number = {id(node): k for k, node in enumerate(self._record.nodes)}
        theory = [theory.name for theory in _THEORIES].index(self._spans[0].theory.name)
        joints = [[[number[id(node)] for node in joint] for joint in span.joints] for span in self._spans]
        return super()._stored() | {
            "theory": np.array([theory], dtype=np.uint32),
            "joints": np.array(joints, dtype=np.uint32),
            "spans": value_of(np.array([(span.start, span.length, span.level) for span in self._spans])),
            "profiles": value_of(self._profiles),
        }

    def _restore(self, stored: Arrays) -> None:
        super()._restore(stored)
        theory, nodes = _THEORIES[stored["theory"][0]], self._record.nodes
        spans = [
            Span(
                theory,
                tuple(tuple(nodes[k] for k in joint) for joint in joints),
                length,
                ZERO,
                0.0,
                ZERO,
                ZERO,
                None,
                level,
                start,
            )
            for joints, (start, length, level) in zip(stored["joints"], stored["spans"].tolist(), strict=True)
        ]
        self._chain(spans, [Profile(*row) for row in stored["profiles"]], spans[-1].start + spans[-1].length)


_DRAWN = ("shape", "section_rotation", "strain", "curvature", "section_force", "section_torque")


def _along(values: Array, *, extrapolate: bool = False) -> Array:
    """From (time, span, 3, ...) to (time, station, ...): two spans share a station, and give their mean there.

    Values that are constant in each span are most exact in its middle, and can be extrapolated to the two ends.
    """
    line = np.empty_like(values, shape=(len(values), 2 * values.shape[1] + 1, *values.shape[3:]), order="C")
    line[:, 1::2] = values[:, :, 1]
    line[:, 2:-1:2] = 0.5 * (values[:, :-1, 2] + values[:, 1:, 0])
    line[:, 0], line[:, -1] = values[:, 0, 0], values[:, -1, 2]
    if extrapolate and values.shape[1] > 1:
        line[:, 0], line[:, -1] = 2 * line[:, 1] - line[:, 2], 2 * line[:, -2] - line[:, -3]
    return line


def _by_span(line: Array) -> Array:
    return np.stack([line[:, :-1:2], line[:, 1::2], line[:, 2::2]], axis=2)


def _capped(values: Array) -> Array:
    """From (time, span, 3, around, ...) to (time, vertex, ...)."""
    rings = values.reshape(len(values), -1, *values.shape[3:])
    return np.concatenate([rings[:, :1], rings, rings[:, -1:]], axis=1).reshape(
        len(values), -1, *values.shape[4:]
    )
