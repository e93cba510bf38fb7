"""The thread pool."""

import threading
import time

import joblib
import pytest

from skseq._utils import Workers
from skseq._utils._threads import available_threads


def test_a_parallel_searchs_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert available_threads() == joblib.cpu_count()
    shares = joblib.Parallel(2)(joblib.delayed(available_threads)() for _ in range(2))
    assert shares == [max(1, joblib.cpu_count() // 2)] * 2


def test_results_keep_their_order_and_no_thread_outlives_an_error():
    before = threading.active_count()
    with Workers(3) as workers:
        assert workers.map(str, range(100)) == list(map(str, range(100)))
    with pytest.raises(ZeroDivisionError), Workers(3) as workers:
        workers.map(lambda n: 1 / (n - 50), range(100))
    assert threading.active_count() == before


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_the_first_items_error_is_raised(n_threads):
    def check(i):
        time.sleep(0.02 * (i == 3))
        if i >= 3:
            raise IndexError(i)

    with Workers(n_threads) as workers:
        assert workers.map(str, []) == []
        with pytest.raises(IndexError, match="3"):
            workers.map(check, range(9))
