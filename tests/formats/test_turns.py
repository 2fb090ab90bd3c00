import json

import pytest

from mien import Segment, Timeline
from mien.errors import InputError
from mien.formats.turns import read_turns
from mien.timeline.turn import Turn

EXPECTED_TURNS = [(0.5, 2.5, "Ana"), (3.5, 65.25, "Bo")]
FILE_CONTENTS = {
    "rttm": "SPEAKER call 1 0.5 2.0 <NA> <NA> Ana <NA> <NA>\n"
    "SPEAKER call 1 3.5 61.75 <NA> <NA> Bo <NA> <NA>\n",
    "vtt": "WEBVTT\n\nNOTE a note\n\n00:00.500 --> 00:02.500 align:start\n<v Ana>Hello\n\n"
    "two\n00:00:03.500 --> 00:01:05.250\n<v.loud Bo>Hi</v>\n",
    "csv": "start,end,speaker\n0.5,2.5,Ana\n3.5,65.25,Bo\n",
    "saved by a spreadsheet": "My turns;;\n\nSpeaker;Start Time (s);END\nBo;3,5;65,25\n;;\nAna;0,5;2,5\n",
    "clock times and durations": "onset\tduration\tspk\n0:00.5\t2\tAna\n0:03.5\t1:01.75\tBo\n",
    "short textgrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n70\n<exists>\n2\n'
    '"IntervalTier"\n"Ana"\n0\n70\n2\n0\n0.5\n""\n0.5\n2.5\n"say ""hello"""\n'
    '"IntervalTier"\n"Bo"\n0\n70\n1\n3.5\n65.25\n"hi"\n',
}


def write_and_read_turns(tmp_path, text, encoding="utf-8"):
    (tmp_path / "turns.txt").write_text(text, encoding, newline="\r\n")
    return read_turns(tmp_path / "turns.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", FILE_CONTENTS)
def test_read_turns_gives_same_result_for_every_format_and_encoding(tmp_path, format, encoding):
    assert [
        (turn.start, turn.end, turn.speaker)
        for turn in write_and_read_turns(tmp_path, FILE_CONTENTS[format], encoding)
    ] == EXPECTED_TURNS


def test_read_turns_treats_composed_and_decomposed_accents_as_one_speaker(tmp_path):
    turns = write_and_read_turns(tmp_path, "0\t1\tZo\u00eb\n1\t2\tZoe\u0308\n")
    assert [turn.speaker for turn in turns] == ["Zo\u00eb", "Zo\u00eb"]


def test_read_turns_parses_srt_speaker_prefix(tmp_path):
    text = "1\n00:00:00,500 --> 00:00:02,500\nSo: hi\n\n2\n01:00:03,500 --> 01:00:05,250\nSPEAKER_01: Hi"
    turns = [(turn.start, turn.end, turn.speaker) for turn in write_and_read_turns(tmp_path, text)]
    assert turns == [(0.5, 2.5, None), (3603.5, 3605.25, "SPEAKER_01")]


@pytest.mark.parametrize("extension", ["TextGrid", "vtt", "csv"])
def test_read_turns_accepts_exported_timelines(timeline, tmp_path, extension):
    timeline.save(tmp_path / f"out.{extension}")
    turns = read_turns(tmp_path / f"out.{extension}")
    assert [(turn.start, turn.end) for turn in turns] == [
        (segment.start, segment.end) for segment in timeline.segments
    ]
    assert turns[1].speaker == timeline.segments[1].speaker


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end\n1,soon\n", "line 2: 'soon' is not a time"),
        ("start,end\n1,2\n5,4\n", "line 3: the turn ends at 4 s"),
        ("start,speaker\n1,Ana\n", "no 'end' or 'duration'"),
        ("start,end\n", "contains no turns"),
        ("Dear diary\n", "no header row"),
        (FILE_CONTENTS["short textgrid"][:120], "truncated"),
    ],
)
def test_read_turns_names_the_cause_of_invalid_input(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        write_and_read_turns(tmp_path, text)


SRT_TEMPLATE = (
    "1\n00:00:00,500 --> 00:00:02,500\n{}Well,\n<i>no</i>\n\n2\n00:00:03,500 --> 00:00:05,000\n{}42\n"
)
WHISPER_SEGMENTS = [
    {"start": 0.5, "end": 2.5, "text": " Well, no", "speaker": "Ana"},
    {"start": 3.5, "end": 5, "text": " 42", "speaker": "Bo"},
]
EAF_DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="2500"/>
<TIME_SLOT TIME_SLOT_ID="c" TIME_VALUE="3500"/><TIME_SLOT TIME_SLOT_ID="d" TIME_VALUE="5000"/></TIME_ORDER>
<TIER TIER_ID="tx@A" PARTICIPANT="Ana"><ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a"
 TIME_SLOT_REF2="b"><ANNOTATION_VALUE>Well, no</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="gloss" PARENT_REF="tx@A"><ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a"
 TIME_SLOT_REF2="b"><ANNOTATION_VALUE>NEG</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="Bo"><ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="c" TIME_SLOT_REF2="d">
<ANNOTATION_VALUE>42</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""


def build_textgrid(tiers):
    text = f'File type = "ooTextFile"\nObject class = "TextGrid"\n0 9 <exists> {len(tiers)}\n'
    for name, intervals in tiers.items():
        text += f'"IntervalTier" "{name}" 0 9 {len(intervals)}\n'
        text += "".join(f'{start} {end} "{label}"\n' for start, end, label in intervals)
    return text


ANA_WORDS = [(0.5, 1, "Well,"), (1, 1.2, "sp"), (1.2, 2.5, "no")]
NAMES, NO_NAMES = ("Ana", "Bo"), (None, None)
TRANSCRIPTS = {
    "whisperx json": (json.dumps({"segments": WHISPER_SEGMENTS}, indent=1), NAMES),
    "json list": (json.dumps(WHISPER_SEGMENTS), NAMES),
    "json lines": ("\n".join(map(json.dumps, WHISPER_SEGMENTS)), NAMES),
    "whisper.cpp json": (
        '{"transcription": [{"offsets": {"from": 500, "to": 2500}, "text": " Well, no", "speaker": "0"},'
        '{"offsets": {"from": 3500, "to": 5000}, "text": " 42", "speaker": "?"}]}',
        ("0", None),
    ),
    "whisper tsv": ("start\tend\ttext\n500\t2500\tWell, no\n3500\t5000\t42\n", NO_NAMES),
    "whisper.cpp csv": ('start,end,text\n500,2500," Well, no"\n3500,5000," 42"\n', NO_NAMES),
    "millisecond columns": ("Start (ms);End (ms);Transcript\n500;2500;Well, no\n3500;5000;42\n", NO_NAMES),
    "whisper output": ("[00:00.500 --> 00:02.500]  Well, no\n[00:03.500 --> 00:05.000]  42\n", NO_NAMES),
    "plain srt": (SRT_TEMPLATE.format("", ""), NO_NAMES),
    "zoom": (SRT_TEMPLATE.format("Ana Lima (Sales): ", "李: "), ("Ana Lima (Sales)", "李")),
    "whisperx srt": (SRT_TEMPLATE.format("[SPEAKER_00]: ", ""), ("SPEAKER_00", None)),
    "whisper.cpp srt": (SRT_TEMPLATE.format("(speaker 0) ", "(speaker ?) "), ("speaker 0", None)),
    "audacity transcript": ("0,5\t2,5\tAna: Well, no\n\\\t100\t900\n3\t3\tx\n3,5\t5\tBo: 42\n", NAMES),
    "eaf": (EAF_DOCUMENT, NAMES),
    "aligner": (
        build_textgrid(
            {"Ana - words": ANA_WORDS, "Ana - phones": [(0.5, 1, "W")], "Bo - words": [(3.5, 5, "42")]}
        ),
        NAMES,
    ),
    "aligner without speakers": (
        build_textgrid({"phones": [(0.5, 1, "W")], "words": [*ANA_WORDS, (3.5, 5, "42")]}),
        NO_NAMES,
    ),
    "speaker tier": (
        build_textgrid(
            {"words": [*ANA_WORDS, (3.5, 5, "42")], "speaker": [(0.5, 2.5, "Ana"), (3.5, 5, "Bo")]}
        ),
        NAMES,
    ),
}


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_read_turns_gives_speakers_and_text_of_a_transcript(tmp_path, name):
    content, speakers = TRANSCRIPTS[name]
    turns = [
        (turn.start, turn.end, turn.speaker, turn.text) for turn in write_and_read_turns(tmp_path, content)
    ]
    assert turns == [(0.5, 2.5, speakers[0], "Well, no"), (3.5, 5, speakers[1], "42")]


def test_audacity_labels_are_speakers_unless_they_are_sentences(tmp_path):
    turns = write_and_read_turns(tmp_path, "0.5\t2.5\tAna Lima\n3\t4\t\n")
    assert [(turn.speaker, turn.text) for turn in turns] == [("Ana Lima", None), (None, None)]


def test_table_with_short_integer_times_stays_in_seconds(tmp_path):
    assert write_and_read_turns(tmp_path, 'start\tend\ttext\n0\t30\t"Hello\n')[0] == Turn(
        0, 30, text='"Hello'
    )


@pytest.mark.parametrize("recording", ["call", "my call", "call 2 1"])
@pytest.mark.parametrize("ending", ["", " <NA>", " <NA> <NA>", " 0.93 <NA>"])
def test_rttm_names_may_contain_spaces(tmp_path, recording, ending):
    turns = write_and_read_turns(tmp_path, f"SPEAKER {recording} 2 0.5 2 <NA> <NA> Speaker 1{ending}\n")
    assert turns == [Turn(0.5, 2.5, "Speaker 1", recording, channel=2)]


@pytest.mark.parametrize(
    ("fields", "expected_channels"), [("11", [None, None]), ("21", [2, 1]), ("01", [1, 2]), ("AB", [1, 2])]
)
def test_rttm_channel_counts_unless_it_is_a_placeholder(tmp_path, fields, expected_channels):
    text = "".join(
        f"SPEAKER call {field} {start} 1 <NA> <NA> x <NA> <NA>\n" for start, field in enumerate(fields)
    )
    assert [turn.channel for turn in write_and_read_turns(tmp_path, text)] == expected_channels


@pytest.mark.parametrize("extension", ["json", "jsonl", "csv", "parquet", "TextGrid", "eaf", "vtt"])
def test_export_gives_back_the_speakers_and_text_of_its_speech(tmp_path, extension):
    scores = {"anger": 0.6, "neutral": 0.4}
    by_source = {"voice": scores, "face": scores}
    segments = (
        Segment(scores, start=0.5, end=2, speaker="1", text='-So: "a" <b> & c', corrected_emotion="fear"),
        Segment(scores, start=1, end=3, speaker="1"),
        Segment(scores, start=3, end=4, sources=("face",), face="1"),
        Segment(scores, start=5, end=6, text="Ж", sources=("voice", "face"), face="1", by_source=by_source),
    )
    Timeline("call.mp4", 9, "default", segments).save(tmp_path / f"out.{extension}")
    turns = [
        (turn.start, turn.end, turn.speaker, turn.text) for turn in read_turns(tmp_path / f"out.{extension}")
    ]
    assert turns == [(0.5, 2, "1", segments[0].text), (1, 3, "1", None), (5, 6, None, "Ж")]
