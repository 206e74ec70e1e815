"""A law may not depend on earlier calls or on chance, though it may write to a log or a cache."""

import functools
import itertools
import random
import secrets
import types
from collections import Counter, deque
from dataclasses import dataclass
from random import gauss

import numpy as np
import pytest
from numpy.random import default_rng, rand
from rigs import close
from scipy import stats

import polhode as ph

pytestmark = pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
REMEDIES = r".*test_memory.py, line \d+.*ph\.Sampled.*ph\.Noise.*ph\.Event"
TRIPPED = False


def pushed(*laws):
    """A unit mass under the sum of forces f(t, x) along x."""
    model = ph.Model()
    mass = model.add(ph.Slider("mass", mass=1))
    for k, law in enumerate(laws):
        model.add(ph.Force(mass, lambda t, m, law=law: (law(t, m.position[0]), 0, 0), name=f"push {k}"))
    return model


def in_a_closure(when):
    on = False

    def law(t, x):
        nonlocal on
        if when(t):
            on = True
        return 1.0 if on else 0.0

    return law


def in_a_global(when):
    def law(t, x):
        global TRIPPED
        if when(t):
            TRIPPED = True
        return 1.0 * TRIPPED

    return law


def in_a_container(make, put, get):
    def latch(when):
        memory = make()

        def law(t, x):
            if when(t):
                put(memory)
            return 1.0 * bool(get(memory))

        return law

    return latch


class Relay:
    on = False

    def __init__(self, when):
        self.when, self.calls = when, 0

    def __call__(self, t, x):
        self.calls += 1
        if self.when(t):
            self.on = True
        return 1.0 * self.on


def on_itself(when):
    def law(t, x):
        if when(t):
            law.on = True
        return 1.0 * getattr(law, "on", False)

    return law


LATCHES = {
    "closure": in_a_closure,
    "global": in_a_global,
    "list": in_a_container(list, lambda m: m.append(1), len),
    "dict": in_a_container(dict, lambda m: m.update(on=True), lambda m: m.get("on")),
    "set": in_a_container(set, lambda m: m.add(1), len),
    "array": in_a_container(lambda: np.zeros(2), lambda m: m.fill(1), lambda m: m[0]),
    "attribute": in_a_container(types.SimpleNamespace, lambda m: setattr(m, "on", 1), vars),
    "object": Relay,
    "function": on_itself,
}


@pytest.mark.parametrize("kind", LATCHES)
def test_a_latch_that_a_trace_sees_is_refused_before_the_run(kind):
    model = pushed(LATCHES[kind](lambda t: t > 500))
    with pytest.raises(ph.ModelError, match="Force 'push 0'.*depends on earlier calls" + REMEDIES):
        model.state()
    assert not TRIPPED


@pytest.mark.parametrize("options", [{}, {"step": 0.1}])
@pytest.mark.parametrize("kind", LATCHES)
def test_a_latch_in_a_callback_is_refused_when_it_trips(kind, options, monkeypatch):
    monkeypatch.setitem(globals(), "TRIPPED", False)
    model = pushed(LATCHES[kind](lambda t: float(t) > 49))
    ph.simulate(model, 40.0, times=2, **options)
    with pytest.raises(ph.ModelError, match="depends on earlier calls" + REMEDIES):
        ph.simulate(model, 50.0, times=2, **options)


def relay_with_two_thresholds():
    on = False

    def law(t, x):
        nonlocal on
        if x > 100:
            on = True
        elif x < -100:
            on = False
        return 1.0 * on

    return law


def integral():
    state = {"sum": 0.0, "t": 0.0}

    def law(t, x):
        state["sum"] += (1 - x) * (t - state["t"])
        state["t"] = t
        return state["sum"]

    return law


def moving_average():
    last = deque(maxlen=5)
    return lambda t, x: last.append(x) or sum(last) / len(last)


def delay_line():
    past = np.zeros(2000)

    def law(t, x):
        past[int(1000 * t)] = 1 + x
        return past[int(1000 * t) - 100]

    return law


def by_its_count():
    calls = [0]

    def law(t, x):
        calls[0] += 1
        return 1.0 * (calls[0] > 300)

    return law


def from_an_iterator():
    numbers = itertools.count()
    return lambda t, x: next(numbers)


@pytest.mark.parametrize(
    "make", [relay_with_two_thresholds, integral, moving_average, delay_line, by_its_count, from_an_iterator]
)
def test_other_memories_are_refused(make):
    with pytest.raises(ph.ModelError, match=REMEDIES):
        ph.simulate(pushed(make()), 1.0)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("plain", [float, lambda t: t])
def test_a_latch_that_another_function_reads_is_refused(order, plain):
    memory = {"tripped": False}

    def latch(t, x):
        if plain(t) > 49:
            memory["tripped"] = True
        return 0.0

    model = pushed(*[latch, lambda t, x: 2.0 * memory["tripped"]][::order])
    with pytest.raises(ph.ModelError, match=r"the function of Force 'push .' changes memory" + REMEDIES):
        ph.simulate(model, 50.0)


@dataclass
class Fuse(ph.ForceElement):
    blown: bool = False

    def applied_force(self, a, b):
        if b.position[0] > 500:
            self.blown = True
        return [0 if self.blown else 1, 0, 0]


@dataclass
class Peak(ph.ForceElement):
    peak: float = 0.0

    def applied_force(self, a, b):
        self.peak = max(self.peak, b.position[0])
        return [self.peak, 0, 0]


@dataclass
class Tidy(ph.ForceElement):
    k: float = 2.0

    def applied_force(self, a, b):
        if not hasattr(self, "half"):
            self.half = self.k / 2
        self.x = b.position[0]
        return [self.half - self.x, 0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("position", [None, (1, 2, 3)])
def test_a_hook_may_use_self_for_scratch_but_not_as_a_memory(position):
    def run(kind):
        part, model = pushed(), ph.Model()
        part.add(kind(part.ground, part["mass"]))
        model.include(part, position=position)
        return ph.simulate(model, 1.0).final["mass"].coordinate

    close(run(Tidy), 1 - np.cos(1), 1e-8)
    for kind in (Fuse, Peak):
        with pytest.raises(ph.ModelError, match="an attribute of self" + REMEDIES):
            run(kind)


def test_a_stop_condition_is_a_law_too():
    latch = in_a_closure(lambda t: t > 0.5)
    with pytest.raises(
        ph.ModelError, match="stop_when: its function depends on earlier calls: it changes on"
    ):
        ph.simulate(pushed(), 1.0, stop_when=lambda t, s: latch(t, 0) > 0.5)


OWN, NEW, LEGACY = random.Random(1), np.random.default_rng(1), np.random.RandomState(1)
DRAWS = {
    "random": lambda: random.random(),
    "imported": lambda: abs(gauss(0, 1)),
    "own": lambda: OWN.random(),
    "method": NEW.random,
    "numpy": lambda: np.random.rand(),
    "numpy imported": lambda: rand(),
    "Generator": lambda: NEW.random(),
    "RandomState": lambda: LEGACY.rand(),
    "unseeded": lambda: default_rng().random(),
    "unseeded Random": lambda: random.Random().random(),
    "secrets": lambda: 1 + secrets.randbelow(9),
    "scipy": lambda: stats.uniform.rvs(),
}


@pytest.mark.parametrize("plain", [float, lambda t: t])
@pytest.mark.parametrize("kind", DRAWS)
def test_a_rare_draw_in_a_late_branch_is_refused(kind, plain):
    draw = DRAWS[kind]
    model = pushed(lambda t, x: 1.0 if plain(t) > 49 and draw() < 1e-9 else 0.0)
    with pytest.raises(ph.ModelError, match="draws random numbers" + REMEDIES):
        ph.simulate(model, 50.0, step=0.5)


def scratch():
    def law(t, x):
        parts, table = [1.0], {}
        parts.append(-x)
        table["sum"] = sum(parts)
        return table["sum"]

    return law


def cached():
    spring = functools.cache(lambda x: 1 - x)
    return lambda t, x: spring(float(x))


def memoised():
    known = {}

    def law(t, x):
        if x not in known:
            known[x] = 1 - x
        return known[x]

    return law


def last_answer():
    last = [None, None]

    def law(t, x):
        if last[0] is None or x != last[0]:
            last[:] = x, 1 - x
        return last[1]

    return law


def buffered():
    buffer = np.zeros(2)

    def law(t, x):
        buffer[:] = 1, -float(x)
        return buffer.sum()

    return law


def warm_started():
    root = 1.0

    def law(t, x):
        nonlocal root
        while abs(miss := root**3 + root - 2 * (1 - float(x))) > 1e-12:
            root -= miss / (3 * root**2 + 1)
        return (root**3 + root) / 2

    return law


def seeded():
    def law(t, x):
        np.random.seed(3)
        legacy = np.random.rand() - np.random.RandomState(3).rand()
        return 1 - x + legacy

    return law


def seeded_anew():
    return lambda t, x: (
        1 - x + default_rng(5).random() - default_rng(5).random() + 0 * random.Random(2).random()
    )


def beside_a_generator():
    world = types.SimpleNamespace(rng=default_rng(0), k=1.0)
    return lambda t, x: world.k * (1 - x)


@pytest.mark.parametrize(
    "make",
    [scratch, cached, memoised, last_answer, buffered, warm_started, seeded, seeded_anew, beside_a_generator],
)
def test_what_does_not_change_the_value_is_allowed(make):
    close(ph.simulate(pushed(make()), 1.0).final["mass"].coordinate, 1 - np.cos(1), 1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [scratch, seeded, seeded_anew, beside_a_generator])
def test_and_compiles_if_it_writes_nothing(make):
    assert not pushed(make())._system().callbacks


def test_a_log_and_a_count_hold_the_solvers_calls_alone():
    log, state = [], Counter(calls=0, gain=1.0)

    def law(t, x):
        log.append((t, x))
        state["calls"] += 1
        return state["gain"]

    live = ph.Simulation(pushed(law), step=0.01)
    for gain in (1.0, 2.0, 3.0):
        state["gain"] = gain
        live.advance(1.0)
    close(live.state["mass"].rate, 6, 1e-9)
    assert state["calls"] == len(log) > 300 and all(0 <= t <= 3.011 for t, _ in log)


def test_a_long_log_hides_no_latch():
    log, state = [(0.0, np.zeros(1)) for _ in range(500)], {"flags": [False] * 5}

    def law(t, x):
        log.append((t, np.array([x])))
        state["flags"][0] |= float(t) > 49
        return 1.0 * state["flags"][0]

    with pytest.raises(ph.ModelError, match="it changes a list"):
        ph.simulate(pushed(law), 50.0, step=0.5)


def test_a_change_from_outside_during_a_run_is_no_memory():
    state = {"calls": 0, "gain": 1.0}

    def law(t, x):
        state["calls"] += 1
        return state["gain"]

    f, y = pushed(law).ode()
    for gain in range(40):
        state["gain"] = float(gain)
        close(f(0.0, y)[1], gain, 1e-12)
