import pytest

from mien.errors import InputError, LimitExceededError
from mien.web.http_errors import get_status_code
from mien.web.uploads import relabel_input_errors


@pytest.mark.parametrize(
    ("error", "expected_status"),
    [(LimitExceededError("a.wav", "too long"), 413), (InputError("a.wav", "at the limit of speech"), 422)],
)
def test_status_code_depends_on_error_class_and_survives_relabelling(error, expected_status):
    with pytest.raises(InputError) as raised, relabel_input_errors("upload.wav"):
        raise error
    assert (get_status_code(raised.value), raised.value.file) == (expected_status, "upload.wav")
