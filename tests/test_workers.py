import os
import threading

import pytest

from npcbrain.brain.errors import UserError
from npcbrain.progress import progress_bar
from npcbrain.workers import process_map, thread_map, usable_cores


def test_threads_work_side_by_side_and_keep_the_order():
    both = threading.Barrier(2, timeout=60)  # One thread alone would never pass it.

    def square(number):
        both.wait()
        return number**2

    assert thread_map(square, range(6), jobs=2) == [0, 1, 4, 9, 16, 25]


def test_processes_keep_the_order_and_a_death_is_told():
    found = list(process_map(lambda number: (number, os.getpid()), range(5), jobs=2))
    assert [number for number, _ in found] == list(range(5))
    assert os.getpid() not in {process for _, process in found}
    with pytest.raises(UserError, match="worker process died"):
        list(process_map(os._exit, [1, 1], jobs=2))


def test_a_log_gets_a_bar_only_for_long_work(capsys):
    assert list(progress_bar("short", range(3))) == [0, 1, 2]
    assert capsys.readouterr().err == ""
    list(progress_bar("long", range(3), delay=0))
    assert "long: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("asked", "cores"), [("", 4), ("1", 1), ("3,1", 3), ("64", 4), ("0", 4), ("many", 4)]
)
def test_omp_num_threads_limits_the_cores(monkeypatch, asked, cores):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert usable_cores.__wrapped__() == cores
