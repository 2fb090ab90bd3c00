"""Access to the return value of a generator that another function iterates over."""

from collections.abc import Generator, Iterator


class ResultIterator[Item, Result](Iterator[Item]):
    """Yields a generator's items, and keeps its return value, which a `for` loop would discard."""

    _result: Result

    def __init__(self, generator: Generator[Item, None, Result]) -> None:
        self._generator = generator
        self._is_exhausted = False
        self._error: BaseException | None = None

    def __next__(self) -> Item:
        if self._is_exhausted:
            raise StopIteration
        try:
            return next(self._generator)
        except StopIteration as stop:
            self._is_exhausted, self._result = True, stop.value
            raise
        except BaseException as error:
            self._is_exhausted, self._error = True, error
            raise

    def get_result(self) -> Result:
        """Consume the remaining items and return the generator's value, or raise the error that ended it."""
        for _ in self:
            pass
        if self._error is not None:
            raise self._error
        return self._result
