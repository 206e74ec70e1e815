"""The flexible body from a mesh or from matrices."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from polhode.aliases import ColorLike, Number, RotationLike, Vector
from polhode.arguments import Arguments, is_symbolic, shown
from polhode.elements.bodies.rigid_body import center_nodes
from polhode.elements.equations import Term
from polhode.elements.flexible import full_laws, reduced_laws
from polhode.elements.flexible.attachment import Attachment, Mesh, selected
from polhode.elements.flexible.continuum import Continuum, from_matrices, refuse_supports
from polhode.elements.flexible.floating import Floating
from polhode.elements.flexible.foreshortening import (
    MOST_STIFFENED,
    Buckling,
    Foreshortening,
    buckling_of,
    foreshortening_of,
)
from polhode.elements.flexible.reduction import Solver, free_solver, reduced_basis
from polhode.elements.flexible.section import checked_material
from polhode.elements.flexible.tetrahedra import from_mesh
from polhode.elements.marker import Anchor
from polhode.elements.node import Kind, Node, Unit
from polhode.errors import ModelWarning
from polhode.shapes.color import checked_color
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.functions import sqrt
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Scalar

DEFAULT_MODES = 20
MOST_MODES = 500
MOST_PAIRS = 50_000  # Of nodes that a matrix joins, in a body that is not reduced.
_FORMULATIONS = ("free-free", "craig-bampton", "full")


@dataclass
class ElasticBody(Floating):
    """All of `FlexibleBody` but the reading of its mesh, which belongs to a higher layer."""

    _: KW_ONLY
    mesh: Any = None
    young: Number | None = None
    poisson: Number | None = None
    density: Number | None = None
    order: int | None = None
    scale: Number | None = None
    nodes: Any = None
    mass_matrix: Any = None
    stiffness_matrix: Any = None
    damping_matrix: Any = None
    faces: Any = None
    interfaces: Any = None
    formulation: str | None = None
    modes: Any = None
    basis: Any = None
    stiffened_modes: int | None = None
    damping: Number = 0.0
    damping_ratio: Number = 0.0
    deflection: Vector | None = None
    deflection_rate: Vector | None = None
    position: Vector = (0.0, 0.0, 0.0)
    rotation: RotationLike | None = None
    quaternion_wxyz: Vector | None = None
    velocity: Vector = (0.0, 0.0, 0.0)
    angular_velocity: Vector | None = None
    local_angular_velocity: Vector | None = None
    color: ColorLike | None = None

    def _check(self, given: Arguments) -> None:
        from scipy.sparse import eye_array

        self.color, self.position = checked_color(given, self.color), given.vector("position", self.position)
        for name in ("damping", "damping_ratio"):
            setattr(self, name, given.not_negative(name, given.number(name, getattr(self, name))))
        self._check_formulation(given)
        continuum, self._young, self._density = self._continuum(given)
        self.nodes, self.mass, center = (
            continuum.nodes,
            continuum.mass.sum() * self._density,
            continuum.center,
        )
        self.mass_matrix = continuum.whole_mass * value_of(self._density)
        self.stiffness_matrix = continuum.stiffness * value_of(self._young)
        mesh, numbering = (
            Mesh(continuum.nodes, continuum.facets, continuum.neighbours),
            (continuum.numbers, continuum.sets),
        )
        surfaces = {
            name: mesh.attachment(selected(given, f"the interface {name!r}", where, mesh.nodes, *numbering))
            for name, where in (self.interfaces or {}).items()
        }
        frame = [self._owned(node) for node in center_nodes(self, given, center)]
        self._outer: list[Anchor] = []
        stiffens, foreshortening = self._stiffens(given), None
        if self.formulation == "full":
            self._own_terms = self._full(given, continuum, stiffens, *frame)
        else:
            foreshortening = self._reduce(given, continuum, [*surfaces.values()], stiffens)
            self._own_terms = self._reduced(given, continuum, foreshortening, *frame)
        basis = eye_array(mesh.nodes.size, format="csr") if self.basis is None else self.basis
        if continuum.elasticity is None:
            self._mount(mesh, center, basis)
        else:
            self._mount(mesh, center, basis, continuum.strain @ basis, continuum.elasticity * self._young)
        self._foreshortening = foreshortening
        self._slopes = continuum.slopes if stiffens and self.formulation == "full" else None
        self._surfaces, self._numbering = [*surfaces.values()], numbering
        self.interfaces = {
            name: self._attached(self._marker_arguments(None), surface, surface.point, None, None, True)
            for name, surface in surfaces.items()
        }
        if self.mesh is None and self.stiffened_modes is None:
            warnings.warn(
                f"{given.label}: matrices hold no stresses, so it will not stiffen under spin or tension, nor "
                "buckle, and its frequencies under load will be wrong. Give mesh=, young= and density=; or "
                "stiffened_modes=0 if its spin and loads are small.",
                ModelWarning,
                stacklevel=2,
            )

    @property
    def frequencies(self) -> Array:
        """Those of the free, reduced body in Hz, with no damping and without its rigid motions."""
        if self.formulation == "full":
            self._record.given.refuse(
                "only a reduced body lists its frequencies. Use ph.modes(model, count)."
            )
        return np.sqrt(self._squares * value_of(self._young / self._density)) / (2 * np.pi)

    def _terms(self) -> Sequence[Term]:
        # These markers are made here, and not kept, as no copy of the body could make them again.
        given = self._marker_arguments(None)
        particles = [
            self._marker(given, ZERO, IDENTITY, None, False, ZERO, (own, ZERO)) for own in self._outer
        ]
        return [*self._own_terms, *(reduced_laws.outer_term(self._density, own) for own in particles)]

    def _check_formulation(self, given: Arguments) -> None:
        if not isinstance(self.interfaces, Mapping | None):
            given.refuse(
                f"interfaces is {shown(self.interfaces)}. Give {{'root': lambda x, y, z: x < 1e-9}} or the like."
            )
        given.at_most_one(basis=self.basis, modes=self.modes)
        given.at_most_one(basis=self.basis, formulation=self.formulation)
        if self.formulation is None and self.basis is None:
            self.formulation = "craig-bampton" if self.interfaces else "free-free"
        if self.basis is None and self.formulation not in _FORMULATIONS:
            given.refuse(
                f"formulation is {shown(self.formulation)}. Give one of {', '.join(map(repr, _FORMULATIONS))}."
            )
        if self.formulation == "craig-bampton" and not self.interfaces:
            given.refuse(
                "formulation is 'craig-bampton', but it has no interfaces. Add interfaces={name: where}."
            )
        if self.formulation == "full" and (self.modes is not None or _is_set(self.damping_ratio)):
            given.refuse(
                "modes and damping_ratio are for a reduced body. Leave them or formulation='full' out."
            )
        if self.modes is not None and not (
            isinstance(self.modes, int | np.integer) and 0 <= self.modes <= MOST_MODES
        ):
            given.refuse(f"modes is {shown(self.modes)}. Give a whole number from 0 to {MOST_MODES}.")

    def _stiffens(self, given: Arguments) -> bool:
        if (count := self.stiffened_modes) is None:
            return self.mesh is not None
        if isinstance(count, bool) or not (
            isinstance(count, int | np.integer) and 0 <= count <= MOST_STIFFENED
        ):
            given.refuse(
                f"stiffened_modes is {shown(count)}. Give a whole number from 0 to {MOST_STIFFENED}."
            )
        if count and self.mesh is None:
            given.refuse(
                f"stiffened_modes is {count}, but matrices hold no stresses to stiffen it. Give 0; or mesh=, "
                "young= and density=."
            )
        if count and self.formulation == "full":
            given.refuse(
                f"stiffened_modes is {count}, but a full body stiffens in all its motions. Leave it out, or give 0 "
                "for none."
            )
        return bool(count)

    def _continuum(self, given: Arguments) -> tuple[Continuum, Any, Any]:
        """With the factors on its stiffness and on its mass, which may be parameters."""
        meshed = self.mesh is not None
        needed = ("young", "density") if meshed else ("nodes", "mass_matrix", "stiffness_matrix")
        if missing := [name for name in needed if getattr(self, name) is None]:
            given.refuse(
                f"it has no {' and no '.join(missing)}. Give mesh=, young= and density=; or nodes=, mass_matrix= "
                "and stiffness_matrix=."
            )
        matrices, material = (
            ("nodes", "mass_matrix", "stiffness_matrix", "damping_matrix", "faces"),
            ("young", "poisson", "density", "order", "scale"),
        )
        for name in matrices if meshed else material:
            given.at_most_one(
                **{own: getattr(self, own) for own in ("mesh" if meshed else "mass_matrix", name)}
            )
        if not meshed:
            continuum = from_matrices(given, *(getattr(self, name) for name in matrices))
            if self.basis is None:
                refuse_supports(given, continuum)
            return continuum, 1.0, 1.0
        young, poisson, density = checked_material(
            given, self.young, 0.3 if self.poisson is None else self.poisson, self.density
        )
        scale = given.positive("scale", 1.0 if self.scale is None else self.scale)
        if is_symbolic(poisson) or is_symbolic(scale):
            given.refuse(
                "poisson and scale change its modes, so they cannot be Parameters. Give plain numbers."
            )
        points, cells, sets = self._tetrahedra(given)
        continuum = from_mesh(given, points, cells, poisson, 2 if self.order is None else self.order, scale)
        continuum.sets = sets
        return continuum, young, density

    def _tetrahedra(self, given: Arguments) -> tuple[Array, Array, dict[str, Array]]:
        """The points and cells of `mesh`, and its named sets of points."""
        raise NotImplementedError

    def _start(self, given: Arguments, *shapes: tuple[int, ...]) -> list[Array]:
        wanted = f"an array of the shape {shapes[0]}"
        return [
            np.zeros(shapes[0])
            if (value := getattr(self, name)) is None
            else given.array(name, value, wanted, *shapes)
            for name in ("deflection", "deflection_rate")
        ]

    def _full(
        self, given: Arguments, continuum: Continuum, stiffens: bool, point: Node, turn: Node
    ) -> list[Term]:
        if (pairs := len(full_laws.joined_pairs(continuum))) > MOST_PAIRS:
            given.refuse(
                f"its matrices join {pairs:,} pairs of nodes, and a full body takes {MOST_PAIRS:,}. Reduce it."
            )
        starts = self._start(given, self.nodes.shape, (self.nodes.size,))
        if any(map(is_symbolic, starts)):
            given.refuse("the deflection of a full body cannot hold a Parameter. Give plain numbers.")
        u, rates = (continuum.without_rigid_motion(x.ravel()).reshape(-1, 3) for x in starts)
        own = [
            self._owned(Node.coordinates(u[k], rates[k], [Unit.LENGTH] * 3, [f"u{k}_{x}" for x in "xyz"]))
            for k in range(len(u))
        ]
        conditions, damping = (
            self._owned(Node(Kind.GAP, [Unit.OWN] * 6)),
            self.damping if _is_set(self.damping) else None,
        )
        quadrature = continuum.quadrature if stiffens else None
        return full_laws.mesh_terms(
            point, turn, own, conditions, continuum, self._density, self._young, damping, quadrature
        )

    def _reduce(
        self, given: Arguments, continuum: Continuum, surfaces: list[Attachment], stiffens: bool
    ) -> Foreshortening | None:
        """Sets the basis. The modes and the foreshortening share one factorisation, which is then let go."""
        solver = cache(partial(free_solver, given, continuum))
        self.basis = basis = (
            self._own_basis(given, continuum)
            if self.basis is not None
            else self._modes(given, continuum, surfaces, solver)
        )
        if not stiffens or continuum.quadrature is None:
            return None
        buckling = buckling_of(continuum.quadrature, basis, basis.T @ (continuum.stiffness @ basis))
        count = self.stiffened_modes or buckling.slender
        if count > MOST_STIFFENED:
            self._refuse_slender(given, buckling)
        return foreshortening_of(continuum.quadrature, solver(), basis, buckling, count)

    def _refuse_slender(self, given: Arguments, buckling: Buckling) -> None:
        surplus = len(buckling.critical) - MOST_STIFFENED
        if self.modes is None:
            fewer = f"Give a basis of {MOST_STIFFENED} columns"
        else:
            fewer = (
                f"Give modes={self.modes - surplus}" if self.modes >= surplus else "Give it fewer interfaces"
            )
        stress = buckling.harmless_stress(MOST_STIFFENED) * value_of(self._young)
        given.refuse(
            f"{buckling.slender} of its shapes are slender, and only {MOST_STIFFENED} can stiffen, so its "
            f"frequencies under load would be wrong. {fewer}, or divide it into several bodies. If no section "
            f"has a mean stress over {stress:.2g} Pa, stiffened_modes={MOST_STIFFENED} keeps them right to 1 %."
        )

    def _reduced(
        self,
        given: Arguments,
        continuum: Continuum,
        foreshortening: Foreshortening | None,
        point: Node,
        turn: Node,
    ) -> list[Term]:
        from scipy.linalg import eigh

        basis = self.basis
        count, M = basis.shape[1], basis.T @ (continuum.whole_mass @ basis)
        squares, modes = eigh(basis.T @ (continuum.stiffness @ basis), M)
        if squares[0] < -1e-9 * squares[-1]:
            given.refuse(
                "stiffness_matrix gives some deformation a negative energy. Check how it was computed."
            )
        self._squares = np.maximum(squares, 0.0)
        names = [f"mode[{k}]" for k in range(count)]
        weights, rates = self._start(given, (count,))
        modal = self._owned(Node.coordinates(weights, rates, [Unit.LENGTH] * count, names))
        x = continuum.nodes - continuum.center
        inertia = point, turn, modal, reduced_laws.moments_of(continuum.mass, x, basis), self._density
        if foreshortening is None:
            terms = reduced_laws.inertia_terms(*inertia)
        else:
            drawn_in = (continuum.mass @ x).T @ foreshortening.shapes.reshape(len(x), -1)
            terms, self._outer = reduced_laws.foreshortened_inertia(
                *inertia, foreshortening.amplitudes, drawn_in.reshape(3, 3, -1)
            )
        stiffnesses, viscosities = self._squares * self._young, None
        if _is_set(self.damping) or _is_set(self.damping_ratio):
            critical = np.sqrt(self._squares) * (2.0 * sqrt(self._young * self._density))
            viscosities = stiffnesses * self.damping + critical * self.damping_ratio
        terms += reduced_laws.spring_terms(modal, modes.T @ M, stiffnesses, viscosities)
        if continuum.damping is not None:
            D = basis.T @ (continuum.damping @ basis)
            if (sizes := np.linalg.eigvalsh(D))[0] < -1e-9 * sizes[-1]:
                given.refuse("damping_matrix feeds some motion with energy. Check how it was computed.")
            rows = reduced_laws.square_roots(D)
            terms += reduced_laws.spring_terms(modal, rows, np.zeros(len(rows)), np.ones(len(rows)))
        return terms

    def _modes(
        self, given: Arguments, continuum: Continuum, surfaces: list[Attachment], solver: Callable[[], Solver]
    ) -> Array:
        held = surfaces if self.formulation == "craig-bampton" else []
        most = continuum.nodes.size - 6 * max(len(held), 1)
        if self.modes is None:
            self.modes = max(min(DEFAULT_MODES, most), 0)
        elif self.modes > most:
            given.refuse(
                f"modes is {self.modes}, but its {len(continuum.nodes)} nodes have {most}. Give fewer."
            )
        return reduced_basis(given, continuum, solver(), int(self.modes), held)

    def _own_basis(self, given: Arguments, continuum: Continuum) -> Array:
        wanted = f"{continuum.nodes.size} rows of plain numbers, and from 1 to {MOST_MODES} columns"
        basis = given.array("basis", self.basis, wanted)
        if (
            basis.ndim != 2
            or len(basis) != continuum.nodes.size
            or not 1 <= basis.shape[1] <= MOST_MODES
            or is_symbolic(basis)
        ):
            given.refuse(f"basis has the shape {basis.shape}. Give {wanted}.")
        M = continuum.whole_mass
        shapes = continuum.without_rigid_motion(basis / np.sqrt((basis * (M @ basis)).sum(axis=0) + 1e-300))
        if np.linalg.eigvalsh(shapes.T @ (M @ shapes))[0] < 1e-12:
            given.refuse("some columns of basis combine to nothing, or to a rigid motion. Leave those out.")
        return basis


def _is_set(value: Any) -> bool:
    return isinstance(value, Scalar) or value != 0
