import threading

import joblib
import pytest

from skseq._compute import Workers
from skseq._compute._threads import available_threads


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
