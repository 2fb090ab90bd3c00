"""Exceptions for errors that a user can correct. Each message is one line."""

import reprlib
from os import PathLike
from typing import Any, Self


class MienError(Exception):
    """Base class of every error that a user can correct."""


class UsageError(MienError, ValueError):
    """An option or argument that is invalid regardless of the input's contents."""


class AssetError(MienError):
    """A model file that cannot be downloaded, or a cache directory that cannot be written."""


class InputError(MienError):
    """A file that cannot be read, processed or written.

    Parameters
    ----------
    file : str or path-like
        Name of the file. Stored as a string in the attribute `file`.
    cause : str
        Description of the problem, without the file name. Stored in the attribute `cause`.
    """

    def __init__(self, file: str | PathLike[str], cause: str) -> None:
        super().__init__(str(file), cause)
        self.file = str(file)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"

    @classmethod
    def from_os_error(cls, file: str | PathLike[str], error: OSError) -> Self:
        """Build the error for `file` from the `OSError` that accessing it raised."""
        return cls(file, describe_os_error(error))


class LimitExceededError(InputError):
    """An input that exceeds a documented limit on its duration or size."""


def describe_os_error(error: OSError) -> str:
    """Return the message of `error` in lower case, without its number and file name."""
    return (error.strerror or str(error)).lower()


def validate_type(parameter_name: str, value: object, expected_type: Any, description: str) -> None:
    """Raise `UsageError` unless `value` is an instance of `expected_type`, which `description` names."""
    if not isinstance(value, expected_type):
        received = " ".join(reprlib.repr(value).split())
        raise UsageError(f"{parameter_name} must be {description}, got {type(value).__name__} {received}")
