import pytest

from mien.errors import UsageError
from mien.models.modalities import select_modalities


@pytest.mark.parametrize(
    ("use", "expected"), [(None, ("voice", "face")), ("Both", ("voice", "face")), ("face", ("face",))]
)
def test_select_modalities_returns_canonical_order(use, expected):
    assert select_modalities(use, ["face", "voice"], "model") == expected


@pytest.mark.parametrize(
    ("use", "message"), [("text", "use must be .*'text'"), ("both", "m has no face head")]
)
def test_select_modalities_rejects_unknown_or_unsupported_use(use, message):
    with pytest.raises(UsageError, match=message):
        select_modalities(use, ["voice"], "m")
