"""MJCF models beside MuJoCo. benchmarks/mjcf_models.py does the same for every model of two packages."""

import numpy as np
import pytest
from mjcf_rigs import BODIES, DRIVES, SITES, written
from rigs import close, order

import polhode as ph

mujoco = pytest.importorskip("mujoco", reason="needs MuJoCo: pip install '.[peers]'")
twins = pytest.importorskip("mjcf_twin")
GYMNASIUM = twins.folder_of("gymnasium") / "envs/mujoco/assets"


def assert_alike(twin, states=4):
    random = np.random.default_rng(0)
    for _ in range(states):
        state = twin.randomise(random)
        for check in (twin.poses, twin.tendons, twin.actuators, twin.accelerations):
            assert check(state) < 1e-9, check.__name__
        errors = twin.sensors(state)
        assert len(errors) == twin.m.nsensor and not {name for name, x in errors.items() if x > 1e-9}
    return state


def both(folder, content):
    path = written(folder, content)
    m = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_forward(m, d := mujoco.MjData(m))
    return ph.read_mjcf(path), m, d


@pytest.mark.parametrize("content", [BODIES, DRIVES, SITES], ids=["bodies", "drives", "sites"])
def test_every_feature_agrees_at_random_states(content, tmp_path):
    assert_alike(twins.Twin(written(tmp_path, content)))


@pytest.mark.parametrize("name", ["ant", "half_cheetah", "hopper", "humanoid", "pusher"])
def test_gymnasiums_robots_agree_at_random_states(name):
    assert_alike(twin := twins.Twin(GYMNASIUM / f"{name}.xml"), states=1)
    assert max(twin.inertia(compiled=name == "hopper")) < 1e-9


def test_mujocos_runs_come_nearer_as_their_step_shrinks():
    twin = twins.Twin(GYMNASIUM / "hopper.xml")
    errors = twin.runs(twin.randomise(np.random.default_rng(1)), 0.3, counts := np.array([40, 80, 160]))
    assert order(1 / counts, errors) == pytest.approx(4, abs=0.2) and errors[-1] < 1e-7


def geoms_of(model, element, m):
    """The names of the geoms that a body or an obstacle of the model carries, told by their radii."""
    shapes = [part.shape for part in getattr(element.shape, "parts", ())] or [element.shape]
    return [m.geom(int(np.abs(m.geom_size[:, 0] - shape.radius).argmin())).name for shape in shapes]


@pytest.mark.parametrize("seed", range(12))
def test_the_same_geoms_collide_with_the_same_friction(seed, tmp_path):
    """All the spheres overlap, so MuJoCo lists every pair that it lets collide."""
    from polhode.formulations.contact.pairs import find_pairs

    random, count = np.random.default_rng(seed), iter(range(99))

    def geoms():
        text = ""
        for k in (next(count) for _ in range(2)):
            masks = f'contype="{random.integers(4)}" conaffinity="{random.integers(4)}"'
            friction = " ".join(map(str, random.choice([0.2, 0.9], 3)))
            rules = f'priority="{random.integers(4) // 3}" condim="{random.choice([1, 3, 4, 6])}"'
            text += f'<geom name="g{k}" size="{1 + k / 100}" pos="{k / 50} 0 0" {masks} {rules} friction="{friction}"/>'
        return text

    model, m, d = both(
        tmp_path,
        f"""<option fricmix="{["max", "min", "geometric"][seed % 3]}">
          <flag filterparent="{"enable" if seed % 4 else "disable"}"/></option>
        <worldbody>{geoms()}<body name="stand">{geoms()}<body name="a"><joint/><joint axis="1 0 0"/>{geoms()}
          <body name="fixed">{geoms()}<body name="b"><joint/>{geoms()}<body name="c"><joint/>{geoms()}
        </body></body></body></body></body><body name="free"><freejoint/>{geoms()}</body></worldbody>
        <contact><exclude body1="fixed" body2="free"/><exclude body1="world" body2="c"/>
          <pair geom1="g8" geom2="g10" condim="4" friction=".3 .3 .02"/><pair geom1="g0" geom2="g13"/></contact>""",
    )
    theirs = {
        frozenset(m.geom(k).name for k in x.geom): x.friction[[0, 2, 3]] * (x.dim >= np.array([3, 4, 6]))
        for x in d.contact
    }
    pairs, ours = find_pairs(model._elements, list(model.contacts)), {}
    listed = dict(pairs.exceptions.tolist())
    for i, j in zip(*np.triu_indices(len(pairs.owners), 1), strict=True):
        a, b = pairs.owners[i], pairs.owners[j]
        number = listed.get(i * len(pairs.owners) + j, pairs.rule_of[pairs.groups[i], pairs.groups[j]])
        if number >= 0 and a.kind == "body":
            rule = model.contacts[int(number)]
            law = rule.friction, rule.spinning_friction, rule.rolling_friction
            ours |= {frozenset([x, y]): law for x in geoms_of(model, a, m) for y in geoms_of(model, b, m)}
    assert ours.keys() == theirs.keys() and len(ours) > 10
    close([ours[pair] for pair in theirs], list(theirs.values()), 1e-15)


def test_equalities_hold_where_mujocos_do(tmp_path):
    """Each kind is written so that it is open as built. Assembled, MuJoCo finds no gap in any."""
    free = "".join(
        f'<body name="{name}" pos="{k} 0 1" euler="{9 * k} 20 0"><freejoint/><geom size=".1"/><site name="{name}" '
        f'pos="0 .1 0" euler="0 0 {7 * k}"/></body>'
        for k, name in enumerate("abcde")
    )
    slides = "".join(
        f'<body pos="0 2 {k}"><joint name="j{k}" type="slide" ref=".{k}"/><geom size=".1"/><site name="s{k}"/></body>'
        for k in range(7)
    )
    model, m, d = both(
        tmp_path,
        f"""<option><flag contact="disable"/></option>
        <worldbody><site name="post" pos="1 2 0"/>{free}{slides}</worldbody>
        <tendon><fixed name="t"><joint joint="j3" coef="2"/><joint joint="j4" coef="1"/></fixed>
          <fixed name="u"><joint joint="j4" coef="-1"/><joint joint="j5" coef="3"/></fixed>
          <spatial name="v"><site site="post"/><site site="s6"/></spatial></tendon>
        <equality><weld body1="a" relpose=".1 .2 .3 2 1 0 0" anchor="0 .1 0"/>
        <weld body1="b" body2="a" anchor=".1 0 0"/>
          <connect body1="c" body2="b" anchor=".2 0 0"/><weld site1="d" site2="c"/><connect site1="e" site2="d"/>
          <joint joint1="j0" polycoef=".3"/><joint joint1="j1" joint2="j0" polycoef=".1 2"/>
          <joint joint1="j2" joint2="j1" polycoef=".1 .2 .3 .4 .5"/>
          <tendon tendon1="t" tendon2="u" polycoef=".2 .5"/><tendon tendon1="v" tendon2="t" polycoef=".2 .5"/>
        </equality>""",
    )
    assert np.abs(d.efc_pos).max() > 0.1
    state = ph.assemble(model)
    poses = [np.r_[state[body].position, state[body].quaternion_wxyz] for body in model.bodies[:5]]
    d.qpos = np.r_[np.ravel(poses), [state[f"j{k}"].coordinate for k in range(7)]]
    mujoco.mj_forward(m, d)
    assert len(d.efc_pos) == 29 and np.abs(d.efc_pos).max() < 1e-10


@pytest.mark.parametrize("kind", ["listed", "png", "binary"])
def test_a_height_field_has_the_same_triangles(kind, tmp_path):
    from PIL import Image

    random = np.random.default_rng(0)
    heights = random.integers(20, 250, (3, 4))
    Image.fromarray(heights.astype(np.uint8)).save(tmp_path / "hill.png")
    (tmp_path / "hill.bin").write_bytes(np.int32([3, 4]).tobytes() + np.float32(heights).tobytes())
    source = {
        "listed": f'nrow="3" ncol="4" elevation="{" ".join(map(str, heights.flat))}"',
        "png": 'file="hill.png"',
        "binary": 'file="hill.bin"',
    }[kind]
    model, m, d = both(
        tmp_path,
        f"""<asset><hfield name="hill" size="2 1 .7 .1" {source}/></asset>
        <worldbody><geom type="hfield" hfield="hill" pos="0 0 .2"/></worldbody>""",
    )
    origins, down = np.c_[random.uniform(-1, 1, (40, 2)) * (2, 1), np.full(40, 3)], np.array([0, 0, -1.0])
    theirs = [mujoco.mj_ray(m, d, p, down, None, 1, -1, np.zeros(1, np.int32)) for p in origins]
    close(
        model.state().raycast(origins, down).distance, theirs, 1e-6
    )  # MuJoCo's heights have single precision.


def test_a_muscles_range_of_lengths_is_found_from_the_limits(tmp_path):
    """MuJoCo pushes the joint against its soft stops, and so finds a little more."""
    model, m, _ = both(tmp_path, DRIVES.replace(' lengthrange=".3 .5"', "").replace('armature=".1"', ""))
    ours = model["flexor"].gain
    close(ours.length_range, m.actuator("flexor").lengthrange, 2e-3)
    assert ours.force == pytest.approx(200 / m.actuator("flexor").acc0[0], rel=1e-8)
