"""Phone label readers, phone estimation and duration features."""

import codecs

import numpy as np
import pytest
from praatio import textgrid
from synthetic import SAMPLE_RATE, generate_silence, synthesize_speech

from mien import voice
from mien.errors import InputError
from mien.voice.descriptors.duration import DURATION_FEATURE_NAMES

XLABEL = "signal x\nnfields 1\n#\n0.1 121 sil\n0.2 121 s\n0.5 121 a:\n0.6 121 sp\n0.7 121 m\n0.9 121 t\n"
EXPECTED_INTERVALS = [(0.1, 0.2, False), (0.2, 0.5, True), (0.6, 0.7, True), (0.7, 0.9, False)]


def read_intervals(path):
    return [(phone.start, phone.end, phone.voiced) for phone in voice.read_phones(path)]


def write_textgrid(path, labels, tier="phones", layout="long_textgrid"):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(0.1, 0.9, "something")], 0, 1))
    entries = [(start, end, label) for (start, end, _), label in zip(EXPECTED_INTERVALS, labels, strict=True)]
    grid.addTier(textgrid.IntervalTier(tier, entries, 0, 1))
    grid.save(str(path), layout, includeBlankSpaces=True)
    return path


@pytest.mark.parametrize(
    "content",
    [
        XLABEL.encode(),
        XLABEL.replace("\n", "\r\n").encode("utf-16"),
        XLABEL.replace("\n", "\r").replace(" ", "\t").encode(),
        codecs.BOM_UTF8 + XLABEL.replace("0.", "0,").encode() + b"\n\n",
    ],
    ids=["plain", "windows", "old mac", "decimal commas"],
)
def test_xlabel_times_are_phone_ends(tmp_path, content):
    (tmp_path / "a.lab").write_bytes(content)
    assert read_intervals(tmp_path / "a.lab") == EXPECTED_INTERVALS


def test_lablaut_times_are_phone_starts_and_bursts_are_merged(tmp_path):
    entries = ["0.1 s", "0.2 a+nas", "0.3 -nas", "0.5 _", "0.6 m", "0.7 t", "0.8 !t", "0.9 ."]
    lines = "\n".join(entry.replace(" ", " -1 ") for entry in entries)
    (tmp_path / "a.lablaut").write_text(f"comment für\n#\n{lines}\n", "latin-1")
    assert read_intervals(tmp_path / "a.lablaut") == EXPECTED_INTERVALS


@pytest.mark.parametrize("labels", [("S", "a:", "N", "ts"), ("ʃ", "ə", "ŋ", "n̥"), ("SH", "AA1", "DH", "HH")])
@pytest.mark.parametrize(("tier", "layout"), [("phones", "long_textgrid"), ("Lukas", "short_textgrid")])
def test_textgrid_voicing_is_read_from_sampa_ipa_and_arpabet(tmp_path, labels, tier, layout):
    assert read_intervals(write_textgrid(tmp_path / "a.TextGrid", labels, tier, layout)) == EXPECTED_INTERVALS


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("hello there", "neither a TextGrid nor an xlabel"),
        ("#\n0.1 1 a\nb\n", "line 3 must have the fields time"),
        ("#\n0.2 1 a\n0.1 1 b\n", "line 3: times must not decrease, got 0.1 after 0.2"),
    ],
)
def test_malformed_label_file_raises_input_error(tmp_path, text, expected_message):
    (tmp_path / "a.lab").write_text(text)
    with pytest.raises(InputError, match=f"a.lab: {expected_message}"):
        voice.read_phones(tmp_path / "a.lab")


def test_textgrid_without_phone_tier_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="'words', 'moods'"):
        voice.read_phones(write_textgrid(tmp_path / "a.TextGrid", ["angry"] * 4, "moods"))


def test_durations_match_calculated_values(tmp_path):
    (tmp_path / "a.lab").write_text(XLABEL + "1.1 121 o\n")
    expected = [0.6, 0.3, 1.0, 0.2, 0.15, 2, 4 / 3, 5, 0.6, 0.3]
    np.testing.assert_allclose(voice.durations(voice.read_phones(tmp_path / "a.lab")), expected)
    assert voice.durations([]).tolist() == [0] * 10


def test_estimated_phones_recover_durations_of_synthetic_signal():
    fricative = np.random.default_rng(0).normal(0, 0.03, SAMPLE_RATE // 2)
    vowel = 0.3 * np.sign(np.sin(2 * np.pi * 140 * np.arange(SAMPLE_RATE) / SAMPLE_RATE))
    samples = np.concatenate(
        [generate_silence(0.5), vowel, fricative, generate_silence(0.4), vowel, generate_silence(0.5)]
    )
    actual = dict(
        zip(DURATION_FEATURE_NAMES, voice.durations(voice.estimate_phones(samples, SAMPLE_RATE)), strict=True)
    )
    np.testing.assert_allclose(
        [actual[name] for name in DURATION_FEATURE_NAMES[:3]], [2, 0.5, 2.9], atol=0.07
    )


def test_estimate_phones_returns_more_phones_for_faster_speech():
    slow_count, fast_count = (
        len(voice.estimate_phones(synthesize_speech(6, style), SAMPLE_RATE)) for style in ("soft", "loud")
    )
    assert slow_count < fast_count


def test_emodb_label_files_give_plausible_phone_rates(corpora):
    paths = sorted((corpora / "emodb/phones").iterdir())
    phone_rates = [voice.durations(voice.read_phones(path))[7] for path in paths]
    assert 10 < np.median(phone_rates) < 18  # phones per second in read German
    outlier_stems = [path.stem for path, phone_rate in zip(paths, phone_rates, strict=True) if phone_rate < 4]
    assert outlier_stems == ["08a01Ab", "08a01Wa"]  # these two files list no phone
