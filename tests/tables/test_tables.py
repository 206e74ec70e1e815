"""Measured time series: their interpolation, their use in models, and their files."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from rigs import close
from scipy.interpolate import CubicSpline, PchipInterpolator

import polhode as ph
from polhode.compiler.cache import on_miss

TIMES, VALUES = np.array([0.2, 0.5, 0.6, 1.1, 1.4]), np.array([1.0, -2.0, 0.5, 3.0, 2.0])
INSIDE = {
    "linear": lambda t: np.interp(t, TIMES, VALUES),
    "cubic": CubicSpline(TIMES, VALUES),
    "monotone": PchipInterpolator(TIMES, VALUES),
    "step": lambda t: VALUES[np.searchsorted(TIMES, t, side="right") - 1],
}


def pushed(load, t_end, **options):
    model = ph.Model()
    puck = model.add(ph.PointMass(mass=1))
    force = model.add(ph.Force(puck, load))
    result = ph.simulate(model, t_end, **options)
    return result, result[force].force, result[puck].velocity


@pytest.mark.parametrize("outside", ["hold", "zero", "repeat"])
@pytest.mark.parametrize("interpolation", INSIDE)
def test_a_table_is_the_same_on_numbers_and_compiled(interpolation, outside):
    table = ph.Table(TIMES, np.outer(VALUES, (1, 0, -2)), interpolation=interpolation, outside=outside)
    result, force, _ = pushed(table, 3.0, times=np.r_[0, np.arange(0.013, 3, 0.05), 3])
    t = result.t
    expected = {
        "hold": INSIDE[interpolation](t.clip(0.2, 1.4)),
        "zero": INSIDE[interpolation](t) * ((t >= 0.2) & (t <= 1.4)),
        "repeat": INSIDE[interpolation](0.2 + (t - 0.2) % 1.2),
    }[outside]
    close(
        [force, table(t), pickle.loads(pickle.dumps(table))(t)], [np.outer(expected, (1, 0, -2))] * 3, 1e-12
    )
    count = 4 if outside == "repeat" else 5
    close(table(TIMES[:count])[:, 0], VALUES[:count], 1e-14)


def test_a_noisy_load_gives_its_exact_impulse_and_another_compiles_nothing():
    random, misses = np.random.default_rng(0), []
    for count in (50, 3000):
        times, values = np.sort(random.uniform(0, 1, count)), random.normal(size=(count, 3))
        with on_miss(lambda count=count: misses.append(count)):
            result, _, velocity = pushed(ph.Table(times, values, outside="zero"), 1.0)
            close(result.energy.residual, 0, 1e-12)
        close(velocity[-1], np.trapezoid(values, times, axis=0), 1e-11)  # The last value lasts 1e-12 s.
    assert 3000 not in misses


def test_a_narrow_pulse_after_a_long_rest_and_a_jump_are_met():
    table, gain = ph.Table([0, 50, 50, 50.001, 50.001], [0, 0, 1000, 1000, 0]), ph.Parameter("gain", 2.0)
    close(pushed(lambda t, m: (gain * table(t), 0, 0), 100.0)[2][-1], (2, 0, 0), 1e-9)


@pytest.mark.parametrize("options", [{}, {"method": "alpha", "step": 0.001}], ids=["default", "alpha"])
def test_a_measured_motion_has_its_effort_up_to_its_last_sample(options):
    model, t = ph.Model(), np.linspace(0, 0.7, 8)
    rail = model.add(ph.Prismatic(model.ground, model.add(ph.RigidBody(shape=ph.Sphere(1), mass=2))))
    motion = model.add(ph.Motion(rail, ph.Table(t, t**3, interpolation="cubic")))
    result = ph.simulate(model, 0.7, times=71, **options)
    close([result[rail].rate, result[motion].effort], [3 * result.t**2, 12 * result.t], 1e-5)
    with pytest.raises(ph.ModelError, match="interpolation='cubic'"):
        ph.Motion(rail, ph.Table(t, t**3))


@pytest.mark.parametrize("interpolation", ["cubic", "monotone"])
def test_a_closed_table_repeats_with_no_kink(interpolation):
    t = np.linspace(0, 1, 21)
    table = ph.Table(
        t, np.sin(2 * np.pi * t) + np.sin(4 * np.pi * t + 1), interpolation=interpolation, outside="repeat"
    )
    left, right = np.diff(table([1 - 1e-7, 1, 1 + 1e-7])) / 1e-7
    close(left, right, 1e-4)


@pytest.mark.parametrize(
    ("times", "values", "options", "message"),
    [
        ([0], [1], {}, "two or more times"),
        ([0, 1], [1, 2, 3], {}, "2 times, and values has the shape"),
        ([0, 2, 1], [1, 2, 3], {}, r"times\[2\] is 1, which does not come after 2"),
        ([0, 1, 1], [1, 2, 3], {"interpolation": "cubic"}, "each time once"),
        ([0, 1], [1, np.nan], {}, "not finite"),
        ([0, 1e-300], [0, 1e40], {}, "overflow"),
        ([0, 1], [0, ph.Parameter("p", 1)], {"interpolation": "monotone"}, "hold a Parameter"),
        ([0, 1], [0, 1], {"outside": "extend"}, "one of 'hold'"),
    ],
)
def test_bad_tables_are_refused(times, values, options, message):
    with pytest.raises(ph.ModelError, match=message):
        ph.Table(times, values, **options)


PLAIN = "time,Force (N)\n0,0\n0.25,-1234.5\n1.5,3\n"
GERMAN = "Zeit [s];Kraft [N]\r\n0;0\r\n0,25;-1.234,5\r\n1,5;3\r\n"
SAVED = {
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "Excel's Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "German Excel": ("Prüfstand 3;\r\nRate;1000\r\n;\r\n" + GERMAN + ";\r\n").encode("cp1252"),
    "separator line": "sep=;\n" + GERMAN.replace(".", "\u202f"),
    "old Mac": PLAIN.replace("\n", "\r\r"),
    "quoted decimal commas": 't,F\n0,0\n"0,25","-1234,5"\n"1,5",3\n',
    "no headings": PLAIN.partition("\n")[2].replace("-", "−"),
    "savetxt": "# time (s) force (N)\n0.0e+00 0.0e+00\n# 0.1 7\n2.5e-01  -1.2345E3\n1.5 3",
    "pandas index": ",t,F\n0,0,0\n1,0.25,-1234.5\n2,1.5,3\n",
    "time last, and notes": 'F,note,TIME\n0,,0\n-1234.5,"a,\nb",0.25\n3,ok,1.5\nEnd of data\n',
    "units row": PLAIN.replace(" (N)\n", "\n,N\n"),
    "numbered channel": PLAIN.replace("Force (N)", "1"),
    "clock": "clock;F\n11:59:59,75;0\n12:00:00;-1234,5\n12:00:01,25;3\n",
    "German dates": "Zeit;F\n01.02.2024 23:59:59;0\n01.02.2024 23:59:59,25;-1234,5\n02.02.2024 00:00:00,5;3\n",
    "American dates": "at,F\n1/31/2024 11:59:59 PM,0\n1/31/2024 11:59:59.25 PM,-1234.5\n2/1/2024 12:00:00.5 AM,3\n",
    "one day": "at,F\n01/02/2024 10:00,0\n01/02/2024 10:00:00.25,-1234.5\n01/02/2024 10:00:01.5,3\n",
    "named months": "at,F\n31-Jan-2024 23:59:59,0\n2024/01/31 23:59:59.25,-1234.5\n1 February 2024 0:00:00.5,3\n",
    "accounting": 't,F\n0,0 \n0.25,"(1,234.5)"\n1.5,3 \n',
    "trailing minus": "t;F\n0;0\n0,25;1.234,5-\n1,5;3\n",
    "typed dash": PLAIN.replace("-", "–"),
    "full width": "t,F\n０,０\n０．２５,－１２３４．５\n１．５,３\n",
    "Fortran": "0.0D+00 0.0D+00\n2.5D-01 -1.2345D+03\n1.5D+00 3.0D+00\n",
    "units in the cells": "t;F\n0 ms;0 kN\n250 ms;-1,2345 kN\n1500 ms;0,003kN\n",
    "units in the cells and the heading": "t,F (kN)\n0,0 kN\n0.25,-1.2345 kN\n1.5,0.003 kN\n",
    "a quantity as a heading and as a note": "t,10 N,note\n0,0,\n0.25,-1234.5,5 mm\n1.5,3,\n",
    "twelve hours": "Time,F\n11:59:59 AM,0\n11:59:59.25 AM,-1234.5\n12:00:00.5 PM,3\n",
    "minutes and seconds": "Time,F\n04:59.0,0\n04:59.25,-1234.5\n05:00.5,3\n",
    "date column": "Date,Time,F\n31.01.2024,23:59:59,0\n31.01.2024,23:59:59.25,-1234.5\n1.2.2024,00:00:00.5,3\n",
    "date, duration": "Date,Elapsed,F\n31.01.2024,0:00:00,0\n1.2.2024,0:00:00.25,-1234.5\n1.2.2024,0:00:01.5,3\n",
    "dates": "at,F\n2024-01-31 23:59:59,0\n2024-01-31T23:59:59.25,-1234.5\n2024-02-01 00:00:00.5,3\n",
}


def read(folder, content, *columns, **options):
    (folder / "run.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return ph.Table.from_csv(folder / "run.csv", *columns, **options)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_is_read_as_it_was_saved(tmp_path, form):
    table = read(tmp_path, SAVED[form])
    assert (table.times.tolist(), table.values.tolist()) == ([0, 0.25, 1.5], [0, -1234.5, 3])


def test_the_days_between_two_rows_count(tmp_path):
    table = read(tmp_path, "Date,Time,load\n2024-01-29,10:00:00,5%\n2024-01-30,11:00:00,50%\n")
    assert (table.times.tolist(), table.values.tolist()) == ([0, 25 * 3600], [0.05, 0.5])


def test_a_file_of_a_byte_order_mark_alone_is_refused_and_prints_nothing(tmp_path):
    (tmp_path / "run.csv").write_bytes("".encode("utf-8-sig"))
    code = (
        "import polhode as ph\ntry: ph.Table.from_csv('run.csv')\nexcept ph.ModelError as error: print(error)"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "is empty" in run.stdout
    assert not run.stderr


def test_columns_are_chosen_and_scaled(tmp_path):
    text = "Größe_kN;n;tick;y\n;;ms;\n1.500;x;1700000000000;2\n2.000;;1700000000500;4\n".encode("cp1252")
    options = {"time": "TICK", "time_scale": 1e-3, "start": 2, "scale": (1, 1000)}
    table = read(tmp_path, text, [-1, "größe"], decimal=".", **options)
    assert (table.times.tolist(), table.values.tolist()) == ([2, 2.5], [[2, 1500], [4, 2000]])
    assert read(tmp_path, text, 0, decimal=",", **options | {"scale": 1}).values.tolist() == [1500, 2000]


def test_a_result_drives_another_run(tmp_path):
    result, _, velocity = pushed(lambda t, m: (t, 1, t * t), 1.0)
    result.to_csv(tmp_path / "out.csv", (result.model.forces[0], "force"))
    close(pushed(ph.Table.from_csv(tmp_path / "out.csv", interpolation="cubic"), 1.0)[2], velocity, 1e-12)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (b"PK\3\4\0\0", {}, "save its sheet as CSV"),
        ("t,F\n", {}, "no row holds both"),
        ("t,F\n31/01/24 10:00,1\n31/01/24 10:01,2\n", {}, "write times in seconds"),
        ("t,F\n01/02/2024 10:00,1\n02/02/2024 10:00,2\n", {}, "line 3.*the day or the month may come first"),
        ("t,F\n31/01/2024 10:00,1\n01/31/2024 10:01,2\n", {}, "line 3.*like the first time"),
        ("t,x,F (N)\n0,1,5 kN\n1,2,6 kN\n", {}, "line 2 has '5 kN'.*one unit"),
        ("t,F\n0,5 N\n1,6 kN\n", {}, "line 3 has '6 kN'.*one unit"),
        ("t,F\n0,5\n1,6 kN\n2,7 kN\n", {}, "line 3 has '6 kN'.*one unit"),
        ("t,F\n0,5 kN\n1,6 kN\n2,7\n", {}, "line 4 has '7'.*one unit"),
        ("t,a\n0,5 g\n1,6 g\n", {}, "'g', which is ambiguous"),
        ("t,F\n(1),(2)\n0,5\n1,6\n", {}, "line 2 may number the columns"),
        ("Date,Time,F\n1/30/24,10:00:00,1\n1/31/24,11:00:00,2\n", {}, "line 2 has '1/30/24'.*2024-01-31"),
        ("day,a,b\nMon,1,2\nTue,2,3\n", {}, "no column is clearly the time.* time= one of 'a', 'b'"),
        (PLAIN.replace("\n0,0", "\n#DIV/0!,0"), {}, "line 2 has '#DIV/0!' in column 'time'"),
        (PLAIN.replace("\n0,0", "\n0,"), {}, r"line 2 has nothing in column 'Force \(N\)'"),
        ("NaN,1\n1,2\n2,3\n", {}, "line 1 has 'NaN'"),
        (PLAIN + "2,1e999\n", {}, "line 5 has '1e999'"),
        (PLAIN + "Total,5\n", {}, "line 5 has 'Total'"),
        (PLAIN + "2", {}, "line 5 has nothing"),
        (PLAIN + "1,5\n", {}, "time on line 5 is 1, which does not come after 1.5"),
        (PLAIN.replace(".", ","), {}, "line 3 has 4 cells.*semicolons"),
        ('t,F,note\n0,1,\n1,2,"x\n2,3,\n3,4,\n', {}, "line 3 opens a quotation"),
        ("t;F\n0;0,5\n1;0.5\n", {}, "line 3.*one decimal mark"),
        ("t;F\n0;1.250\n1;2\n", {}, "line 2 has '1.250', which may be 1.25 or 1250"),
        ("t,F\n1700000000,1\n1700000001,2\n", {}, "start=0"),
        (PLAIN, {"columns": "torque"}, r"one of 'time', 'Force \(N\)'"),
        ("t,F,F\n0,1,2\n1,2,3\n", {"columns": "f"}, "names 2 column"),
    ],
)
def test_a_fault_in_a_file_is_named(tmp_path, content, options, message):
    with pytest.raises(ph.ModelError, match=f"run.csv.*{message}"):
        read(tmp_path, content, **options)
