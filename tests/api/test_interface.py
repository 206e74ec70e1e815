"""What was released must last: names and keyword arguments may be added, and nothing removed or changed."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from interface import members, signature_of
from scipy.spatial.transform import Rotation

import polhode as ph
from polhode.elements.element import Element

MEMBERS = members()
SIGNATURES = {name: found for name, member in MEMBERS.items() if (found := signature_of(member))}


def parsed(text):
    return inspect.signature(eval(f"lambda {text[1:-1]}: None"))


def breaks(old, new):
    """Why a call that was written for `old` could fail or mean something else under `new`."""

    def by_place(signature):
        return [p.name for p in signature.parameters.values() if p.kind <= p.VAR_POSITIONAL]

    def is_kept(p):
        """One that had to be given may gain a default."""
        now = new.parameters.get(p.name)
        return now is not None and (now.replace(default=p.empty) if p.default is p.empty else now) == p

    faults = [f"{p} is gone or changed" for p in old.parameters.values() if not is_kept(p)]
    for p in new.parameters.values():
        if p.name not in old.parameters and p.default is p.empty and p.kind != p.VAR_KEYWORD:
            faults.append(f"{p} is new and has no default")
    if by_place(new)[: len(by_place(old))] != by_place(old):
        faults.append("the order has changed")
    return faults


def test_all_that_was_released_is_still_there():
    faults = []
    for line in (Path(__file__).parents[1] / "interface.txt").read_text(encoding="utf-8").splitlines():
        name, arguments = re.fullmatch(r"([\w.]+)(.*)", line).groups()
        if name not in (SIGNATURES if arguments else MEMBERS):
            faults.append(f"{name} is gone")
        elif arguments:
            faults += [f"{name}: {fault}" for fault in breaks(parsed(arguments), SIGNATURES[name])]
    assert not faults


@pytest.mark.parametrize(
    ("new", "allowed"),
    [
        ("(a, b=1, *, c=2)", True),
        ("(a=0, b=1, *, c=2)", True),
        ("(a, b=1, *, d=None, c=2)", True),
        ("(a, b=1, d=None, *, c=2)", True),
        ("(a, d=None, b=1, *, c=2)", False),
        ("(a, b=1, *, c=2, d)", False),
        ("(a, b=1, *, c=3)", False),
        ("(a, *, b=1, c=2)", False),
        ("(x, b=1, *, c=2)", False),
        ("(a, b=1)", False),
    ],
)
def test_the_pin_allows_additions_alone(new, allowed):
    assert (not breaks(parsed("(a, b=1, *, c=2)"), parsed(new))) == allowed


def test_the_quantities_keep_their_names():
    model = ph.Model(gravity=(0, 0, -9.81))
    arm = model.add(ph.RigidBody("arm", shape=ph.Box(1.0, 0.1, 0.1), density=1000, position=(0.5, 0, 0)))
    hinge = model.add(ph.Revolute(model.ground, arm, at=(0, 0, 0), axis=(0, 1, 0)))
    brake = model.add(ph.Torque(arm, lambda t, m: -0.2 * m.angular_velocity))
    result = ph.simulate(model, 0.01, times=2)
    motion = """position velocity acceleration rotation quaternion_wxyz angular_velocity local_angular_velocity
        angular_acceleration position_jacobian rotation_jacobian"""
    load = "force torque local_force local_torque power"
    for item, names in (
        (arm.at((1, 0, 0)), motion),
        (arm, f"{motion} center_of_mass momentum angular_momentum velocity_coordinates"),
        (hinge, f"{load} coordinate rate"),
        (brake, load),
    ):
        assert set(names.split()) <= set(dir(result[item])) & set(dir(result.final[item]))


def test_the_package_offers_nothing_but_its_list():
    offered = {name for name, x in vars(ph).items() if not name.startswith("_") and not inspect.ismodule(x)}
    assert offered == set(ph.__all__)


def test_every_public_name_has_a_docstring_of_its_own():
    def lacks(name, member):
        return not member.__doc__ or member.__doc__.startswith(f"{name}(")  # A dataclass makes one up.

    assert not [name for name, member in MEMBERS.items() if member is not None and lacks(name, member)]


def test_every_element_and_shape_states_its_units():
    unit = re.compile(r"(\(|\bin )(m|s|kg|rad|N|Pa|J)\b")
    without_numbers = {"Compound", "Constraint", "Fixed", "ODE"}
    physical = [name for name in ph.__all__ if issubclass_of(name, Element, ph.Box.__base__)]
    assert {name for name in physical if not unit.search(MEMBERS[name].__doc__)} == without_numbers


def issubclass_of(name, *bases):
    return inspect.isclass(MEMBERS[name]) and issubclass(MEMBERS[name], bases)


def test_elements_take_their_arguments_in_one_order():
    for name in (name for name in ph.__all__ if issubclass_of(name, Element)):
        parameters = SIGNATURES[name].parameters
        by_place = [p.name for p in parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert parameters["name"].default is None and len(by_place) <= 2, name
        assert (by_place == ["name"]) == (MEMBERS[name].kind == "body"), name
        assert (by_place == ["a", "b"]) == ("at" in parameters), name


def test_all_runs_take_the_same_solver_options():
    own = ("model", "inputs", "outputs", "record", "worlds", "values", "threads")
    options = [p for p in SIGNATURES["Simulation"].parameters.values() if p.name not in own]
    for name in ("simulate", "sweep"):
        assert [p for p in SIGNATURES[name].parameters.values() if p in options] == options


def test_a_part_and_a_robot_take_a_quaternion_as_a_body_does():
    turn = Rotation.from_rotvec((0.3, -0.5, 0.7))
    ways = {"rotation": turn}, {"quaternion_wxyz": turn.as_quat(scalar_first=True)}
    urdf = Path(__file__).parents[2] / "examples" / "arm.urdf"
    for way in ways:
        (part,) = ph.Compound(*ph.Compound(ph.Part(ph.Box(1, 2, 3), **way)).parts).parts
        assert np.allclose(part.rotation, turn.as_matrix())
        assert np.allclose(ph.read_urdf(urdf, **way)["upper"].rotation, turn.as_matrix())


@pytest.mark.parametrize("shape", [(3,), (1, 3), (3, 3), (5, 3), (2, 3, 3)])
def test_vector_functions_work_along_the_last_axis(shape):
    a, b = np.random.default_rng(0).normal(size=(2, *shape))
    length = np.linalg.norm(a, axis=-1)
    for found, expected in (
        (ph.dot(a, b), np.einsum("...i,...i", a, b)),
        (ph.cross(a, b), np.cross(a, b)),
        (ph.cross(a, (1, 2, 3)), np.cross(a, (1, 2, 3))),
        (ph.norm(a.tolist()), length),
        (ph.unit(a), a / length[..., None]),
        (ph.unit(0 * a), 0 * a),
    ):
        assert np.shape(found) == np.shape(expected) and np.allclose(found, expected, rtol=1e-14, atol=1e-15)


def test_vector_functions_take_rows_of_parameters():
    x = ph.Parameter("x", 3.0)
    rows = [(x, 4, 0), (0, 0, 0)]
    position = ph.unit(rows).sum(axis=0) * ph.norm(rows)[0] + ph.cross(rows, (0, 0, 1))[0]
    model = ph.Model()
    point = model.add(ph.PointMass(mass=1, position=position))
    x.value = 6.0
    assert np.allclose(model.state()[point].position, (6 + 4, 4 - 6, 0))


@pytest.mark.parametrize(
    "call",
    [
        lambda: ph.cross((1, 2), (3, 4)),
        lambda: ph.dot((1, 2, 3), (1,)),
        lambda: ph.norm(2.0),
        lambda: ph.unit("x"),
    ],
)
def test_vector_functions_refuse_what_is_no_vector(call):
    with pytest.raises(ph.ModelError, match="Give"):
        call()
