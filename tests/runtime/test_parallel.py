from contextvars import ContextVar

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mien.errors import UsageError
from mien.runtime.parallel import ordered_map


def get_blas_thread_count(_item=None):
    return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.mark.parametrize("jobs", [1, 3])
def test_tasks_use_one_blas_thread_and_callers_count_is_restored(jobs):
    with threadpool_limits(2):
        initial_count = get_blas_thread_count()
        assert set(ordered_map(get_blas_thread_count, np.arange(20), jobs=jobs)) == {1}
        assert get_blas_thread_count() == initial_count


def test_overlapping_maps_restore_blas_thread_count():
    with threadpool_limits(2):
        initial_count = get_blas_thread_count()
        pairs = zip(ordered_map(abs, range(9)), ordered_map(abs, range(9)), strict=True)
        assert len(list(pairs)) == 9
        assert get_blas_thread_count() == initial_count


def test_nested_tasks_inherit_context_variables():
    offset = ContextVar("offset")

    def run_inner_map(item):
        return list(ordered_map(lambda inner_item: offset.get() + inner_item, [item], jobs=2))

    with offset.set(10):
        assert list(ordered_map(run_inner_map, range(3), jobs=2)) == [[10], [11], [12]]


def test_job_count_below_one_raises_usage_error():
    with pytest.raises(UsageError, match="jobs must be 1 or more, got 0"):
        list(ordered_map(abs, [1], jobs=0))


@pytest.mark.parametrize("jobs", [1, 3])
def test_callers_loop_keeps_its_blas_thread_count(jobs):
    with threadpool_limits(2):
        initial_count = get_blas_thread_count()
        results = ordered_map(get_blas_thread_count, range(20), jobs=jobs)
        assert [(task_count, get_blas_thread_count()) for task_count in results] == [(1, initial_count)] * 20
