"""Work that threads share."""

import threading

import pytest

from polhode.simulation.threads import on_threads


def test_a_helpers_error_halts_the_caller_and_is_the_one_raised():
    halt, caller = threading.Event(), threading.current_thread()

    def work():
        if threading.current_thread() is not caller:
            raise ZeroDivisionError
        assert halt.wait(30)
        raise KeyboardInterrupt

    with pytest.raises(ZeroDivisionError):
        on_threads(work, 2, halt)


def test_an_interrupt_waits_for_the_helpers_to_halt():
    halt, begun, ended, caller = threading.Event(), threading.Event(), [], threading.current_thread()

    def work():
        if threading.current_thread() is caller:
            assert begun.wait(30)
            raise KeyboardInterrupt
        begun.set()
        ended.append(halt.wait(30))

    with pytest.raises(KeyboardInterrupt):
        on_threads(work, 2, halt)
    assert ended == [True]
