import shutil

import numpy as np
import pytest
import soundfile
import soxr
import synthetic
from recordings import encode_audio
from synthetic_corpus import read_manifest_rows, write_clip, write_manifest

from mien.corpus.reader import read_corpus
from mien.datasets.execution import ExecutionOptions
from mien.datasets.fingerprint import (
    FINGERPRINT_WORD_COUNT,
    compute_audio_fingerprint,
    find_duplicates,
    match_fingerprints,
)
from mien.datasets.loader import load_dataset
from mien.errors import InputError
from mien.media.audio import read_audio


def audit_corpus(path):
    loaded = load_dataset([read_corpus(path)], {"voice": []}, ExecutionOptions())
    return loaded.dataset, {finding.kind: " ".join(finding.items) for finding in loaded.findings}


def test_audit_of_valid_corpus_has_no_findings(synthetic_manifest):
    dataset, findings = audit_corpus(synthetic_manifest)
    assert (len(dataset), findings) == (36, {})


def test_audit_reports_and_excludes_each_fault(synthetic_manifest, tmp_path):
    rows = read_manifest_rows(synthetic_manifest, "sex", "take")
    (tmp_path / "broken.wav").write_bytes(b"RIFF, but no more")
    soundfile.write(tmp_path / "mute.wav", synthetic.generate_silence(1), synthetic.SAMPLE_RATE)
    samples, rate = soundfile.read(rows[0]["file"])
    soundfile.write(tmp_path / "copy.flac", samples / 2, rate)
    shutil.copy(rows[1]["file"], tmp_path / "relabelled.wav")
    write_clip(tmp_path / "odd.wav", seed=100)
    labels = dict.fromkeys(["gone.wav", "broken.wav", "mute.wav", "copy.flac"], "anger")
    labels |= {"relabelled.wav": "sadness", "odd.wav": "awe"}
    rows += [{"file": file, "speaker": "04", "emotion": label} for file, label in labels.items()]
    dataset, findings = audit_corpus(write_manifest(tmp_path / "m.csv", rows))
    expected = {
        "missing": "gone.wav",
        "unreadable": "broken.wav",
        "silent": "mute.wav",
        "duplicate": "copy.flac",
        "conflict": "relabelled.wav",
        "rare": "awe",
        "one speaker": "awe (04)",
    }
    assert findings.keys() == expected.keys()
    assert all(expected[kind] in findings[kind] for kind in findings)
    assert len(dataset) == 36  # the clip with two labels is excluded, and odd.wav is included
    assert rows[1]["file"] not in dataset.columns["file"]


def test_load_dataset_without_usable_clips_names_cause(tmp_path):
    (tmp_path / "m.csv").write_text("file,emotion\na.wav,sad\nb.wav,fear\n")
    with pytest.raises(InputError, match=r"no clip that can be used.*2 clips with a missing file"):
        audit_corpus(tmp_path / "m.csv")


@pytest.mark.parametrize("seed", range(4))
def test_fingerprint_matches_after_gain_resampling_padding_or_mp3(tmp_path, seed):
    original, other = (synthetic.synthesize_speech(2, "calm", clip_seed) for clip_seed in (seed, seed + 50))
    copies = [
        original / 30,
        soxr.resample(soxr.resample(original, 16000, 8000), 8000, 16000),
        np.concatenate([synthetic.generate_silence(0.31), original, synthetic.generate_silence(1)]),
        read_audio(encode_audio(tmp_path / "a.mp3", original, "mp3", "libmp3lame"))[0],
    ]
    fingerprints = np.array([compute_audio_fingerprint(samples) for samples in (*copies, other)])
    assert match_fingerprints(fingerprints, compute_audio_fingerprint(original)).tolist() == [True] * 4 + [
        False
    ]


def test_find_duplicates_matches_noisy_copies_among_5000():
    rng = np.random.default_rng(0)
    bits = rng.random((5000, 64 * FINGERPRINT_WORD_COUNT)) < 0.5
    copies = bits[:200] ^ (rng.random((200, 64 * FINGERPRINT_WORD_COUNT)) < 0.08)
    first_rows = find_duplicates(np.packbits(np.vstack([bits, copies]), axis=1).view("<u8"))
    assert first_rows.tolist() == [*range(5000), *range(200)]


def test_audit_finds_known_faults_of_cremad(corpora, tmp_path):
    actors = ("1006", "1013", "1017", "1076")
    rows = [row for row in read_manifest_rows(corpora / "cremad/manifest.csv") if row["speaker"] in actors]
    dataset, findings = audit_corpus(write_manifest(tmp_path / "m.csv", rows))
    assert "1076_MTI_SAD_XX" in findings["silent"]
    clips = ("1006_TIE_HAP", "1006_TIE_NEU", "1013_WSI_DIS", "1013_WSI_SAD", "1017_IWW_ANG", "1017_IWW_FEA")
    assert all(clip in findings["conflict"] for clip in clips)
    assert "1017_IWL_FEA" in findings["conflict"]  # the waveform of 1017_IWL_ANG, cut at other points
    assert len(dataset) == len(rows) - 9


def test_audit_finds_known_faults_of_ravdess(corpora, tmp_path):
    rows = [
        row for row in read_manifest_rows(corpora / "ravdess/manifest.csv") if row["speaker"] in ("07", "09")
    ]
    dataset, findings = audit_corpus(write_manifest(tmp_path / "m.csv", rows))
    assert "03-01-03-01-02-02-07" in findings["duplicate"] and "03-01-04-01-01-01-09" in findings["quiet"]
    assert len(dataset) == len(rows) - 1  # an actor's second take of a sentence is not a duplicate
