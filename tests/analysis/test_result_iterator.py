import pytest

from mien.analysis.result_iterator import ResultIterator


def iter_numbers(error=None):
    yield from (1, 2, 3)
    if error:
        raise error
    return "result"


def test_result_is_available_after_partial_and_complete_iteration():
    numbers = ResultIterator(iter_numbers())
    assert next(numbers) == 1
    assert numbers.get_result() == "result"
    assert (list(numbers), numbers.get_result()) == ([], "result")


def test_get_result_raises_the_error_that_ended_the_iteration():
    numbers = ResultIterator(iter_numbers(ValueError("decoding failed")))
    with pytest.raises(ValueError, match="decoding failed"):
        list(numbers)
    with pytest.raises(ValueError, match="decoding failed"):
        numbers.get_result()
