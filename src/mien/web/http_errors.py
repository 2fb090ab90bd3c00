"""Conversion of exceptions to HTTP error responses."""

from starlette.responses import JSONResponse

from mien.errors import AssetError, InputError, LimitExceededError, MienError
from mien.review.store import DatabaseError, RecordingNotFoundError

_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class HttpError(MienError):
    """An error with an explicit HTTP status code."""

    def __init__(self, status_code: int, cause: str) -> None:
        super().__init__(cause)
        self.status_code = status_code


def get_status_code(error: MienError) -> int:
    """Return the HTTP status code for the class of `error`."""
    match error:
        case HttpError():
            return error.status_code
        case LimitExceededError():
            return 413
        case InputError():
            return 422
        case AssetError():
            return 503
        case RecordingNotFoundError():
            return 404
        case DatabaseError():
            return 507
    return 400


def serialize_error(error: MienError) -> dict[str, str]:
    """Return the JSON body for `error`: its cause and, for an `InputError`, its file."""
    if isinstance(error, InputError):
        return {"file": error.file, "error": error.cause}
    return {"error": str(error)}


def build_error_response(error: MienError) -> JSONResponse:
    """Build the response for `error`, with the headers that its status code requires."""
    status_code = get_status_code(error)
    return JSONResponse(serialize_error(error), status_code, _HEADERS_BY_STATUS.get(status_code))
