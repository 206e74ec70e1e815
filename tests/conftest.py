import gc
import os

import pytest

# For the rigs, in the processes that tests start.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.path.dirname(__file__), os.environ.get("PYTHONPATH")])
)
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin against the other workers.
# Tracing makes millions of small objects, which the collector would keep walking at its usual 700.
gc.set_threshold(20_000)


def pytest_collection_finish():
    gc.freeze()  # The tests and their modules stay to the end.


@pytest.fixture(scope="module")
def browser():
    from browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture(params=["smooth", "stepping"])
def _each_way_to_last(request, monkeypatch):
    """Time stepping takes over where a smooth method cannot go on, so it must be right by itself too."""
    if request.param == "stepping":
        monkeypatch.setattr("polhode.simulation.engine.Engine.can_last", lambda *_: False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every peer, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
