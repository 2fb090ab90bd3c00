import json
import math

import pytest

import mien
from mien.errors import InputError


@pytest.mark.parametrize(
    ("duration", "segment_fields", "cause"),
    [
        (math.inf, {}, "duration must be a finite number, got inf"),
        (2, {"start": math.nan}, "segments[0].start must be a finite number, got nan"),
        (2, {"end": "Infinity"}, "segments[0].end must be a finite number, got inf"),
        (2, {"valence": -math.inf}, "segments[0].valence must be a finite number, got -inf"),
        (2, {"scores": {"anger": math.nan}}, "segments[0].scores.anger must be a finite number, got nan"),
        (
            2,
            {"by_source": {"face": {"anger": math.nan}}},
            "segments[0].by_source.face.anger must be a finite number, got nan",
        ),
        (10**400, {}, "not the JSON of one timeline"),
    ],
    ids=["duration", "start", "end", "valence", "scores", "by_source", "overflow"],
)
def test_load_timeline_rejects_non_finite_number(tmp_path, duration, segment_fields, cause):
    segment = {"start": 0, "end": 1, "scores": {"anger": 1.0}, "arousal": 0.8} | segment_fields
    document = {"version": 1, "file": "a.wav", "duration": duration, "model": "m", "segments": [segment]}
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(InputError) as error:
        mien.load_timeline(tmp_path / "a.json")
    assert error.value.cause == cause
