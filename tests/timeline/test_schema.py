import json
import subprocess
import sys

import numpy as np
from pydantic import TypeAdapter

from mien import Segment, Timeline
from mien.formats.json import parse_timeline
from mien.timeline import schema


def test_segment_to_dict_rounds_values_and_omits_default_fields():
    document = Segment({"anger": 0.123456, "fear": 0.876544}, start=0.12345, end=2).to_dict()
    assert list(document.items()) == [
        ("start", 0.123),
        ("end", 2),
        ("speaker", None),
        ("emotion", "fear"),
        ("confidence", 0.8765),
        ("doubtful", False),
        ("scores", {"anger": 0.1235, "fear": 0.8765}),
        ("sources", ["voice"]),
        ("arousal", 0.6247),
        ("valence", -0.6123),
        ("text", None),
        ("channel", None),
        ("corrected", False),
    ]


def test_arousal_and_valence_are_weighted_means_of_the_coordinates():
    mixed = Segment({"anger": 0.5, "sadness": 0.5}, start=0, end=1)
    supplied = Segment({"anger": 0.5, "sadness": 0.5}, start=1, end=4, arousal=-0.25, valence=0.1)
    assert (mixed.arousal, mixed.valence) == (0.15, -0.7)
    summary = Timeline("talk.wav", 4, "default", (mixed, supplied)).summary
    assert (summary.arousal, summary.valence) == (-0.15, -0.1)
    assert (summary.speakers[0].arousal, summary.speakers[0].valence) == (-0.15, -0.1)


def test_labels_without_coordinates_give_null_arousal_and_valence():
    for scores in ({"yes": 0.5, "no": 0.5}, {"neutral": 0.1, "stressed": 0.9}):
        document = Timeline("talk.wav", 1, "custom", (Segment(scores, start=0, end=1),)).to_dict()
        for entry in (document["summary"], document["segments"][0]):
            assert (entry["arousal"], entry["valence"]) == (None, None)


def test_corrected_segment_keeps_its_scores_and_counts_as_the_users_label():
    scores = {"anger": 0.4, "fear": 0.3, "neutral": 0.3}
    segment = Segment(scores, start=0, end=2, corrected_emotion="boredom", text="So.", channel=2)
    timeline = Timeline("talk.wav", 2, "default", (segment,))
    document = timeline.to_dict()
    entry = document["segments"][0]
    assert (entry["emotion"], entry["corrected"], entry["doubtful"]) == ("boredom", True, False)
    assert entry["scores"] == scores
    assert document["summary"]["emotion"] == "boredom"
    assert document["summary"]["speakers"][0]["seconds"] == {"boredom": 2}
    assert "boredom" in timeline.labels
    assert parse_timeline(document, "talk.json") == timeline


def test_random_timeline_matches_schema_and_round_trips():
    generator = np.random.default_rng(0)

    def draw_scores():
        return dict(zip(("anger", "neutral"), generator.dirichlet([1, 1]).round(4).tolist(), strict=True))

    segments = []
    for start in range(30):
        sources = [("voice",), ("face",), ("voice", "face")][generator.integers(3)]
        by_source = {source: draw_scores() for source in sources} if len(sources) == 2 else {}
        face = "1" if "face" in sources else None
        segments.append(
            Segment(
                draw_scores(), start=start, end=start + 0.5, sources=sources, face=face, by_source=by_source
            )
        )
    timeline = Timeline("talk.mp4", 30.0, "default", tuple(segments))
    text = json.dumps(timeline.to_dict())
    TypeAdapter(schema.Timeline).validate_json(text, strict=True)
    assert parse_timeline(json.loads(text), "talk.json") == timeline


def test_output_formats_do_not_import_pydantic():
    code = "import sys, mien.formats.registry; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
