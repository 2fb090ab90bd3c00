from collections import Counter
from pathlib import Path

import pytest

from mien.corpus.reader import read_corpus
from mien.errors import InputError


def read_directory_corpus(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")
    return read_corpus(root)


def read_manifest_corpus(root, text):
    (root / "m.csv").write_text(text)
    return read_corpus(root / "m.csv")


def get_speakers_and_labels(corpus):
    return sorted((entry.speaker, entry.label) for entry in corpus.entries)


def test_manifest_accepts_column_aliases_and_label_spellings(tmp_path):
    corpus = read_manifest_corpus(
        tmp_path,
        "Path;Label;Actor;Start (s);End (s);Sex\n"
        "sub\\a.wav;Angry;03;0,5;1:02;F\nb.wav;anger;Ann;;;M\nc.wav;Sarcasm;ann;;;M\n",
    )
    first, second, third = corpus.entries
    assert (first.file, first.start, first.end) == (str(tmp_path / "sub/a.wav"), 0.5, 62)
    assert (first.label, first.speaker, first.columns) == ("anger", "03", {"sex": "F"})
    assert (second.label, second.start, third.label) == ("anger", None, "sarcasm")
    assert second.speaker == third.speaker == "Ann"


def test_manifest_reports_invalid_rows_and_keeps_valid_ones(tmp_path):
    text = "file,emotion,start,end\na.wav,sad,,\nb.wav,,,\nc.wav,sad,x,\nd.wav,sad,2,1\n,sad,,\n"
    corpus = read_manifest_corpus(tmp_path, text)
    assert [entry.name for entry in corpus.entries] == ["a.wav"]
    row_errors, unlabelled = corpus.findings
    assert row_errors.is_failure and [item[:6] for item in row_errors.items] == ["line 4", "line 5", "line 6"]
    assert not unlabelled.is_failure and unlabelled.items == ["b.wav"]


def test_manifest_treats_na_as_missing_value(tmp_path):
    text = "file,emotion,speaker,start,end,sex\na.wav,sad,NA,NA,NA,NA\nb.wav,NA,,,,\nc.wav,sad,,NA,2,\n"
    corpus = read_manifest_corpus(tmp_path, text)
    (entry,) = corpus.entries
    assert (entry.speaker, entry.start, entry.end, entry.columns) == ("", None, None, {"sex": ""})
    assert [finding.items for finding in corpus.findings] == [
        ["line 4: the start 'NA' is not a time in seconds"],
        ["b.wav"],
    ]


def test_manifest_reports_speaker_ids_that_differ_by_leading_zero(tmp_path):
    corpus = read_manifest_corpus(tmp_path, "file,emotion,speaker\na.wav,sad,03\nb.wav,sad,3\nc.wav,sad,30\n")
    assert [entry.speaker for entry in corpus.entries] == ["03", "3", "30"]
    assert [finding.items for finding in corpus.findings] == [["03 and 3"]]


@pytest.mark.parametrize(
    ("name", "cause"), [("emodb.zip", "unpack it"), ("m.xls", "save it as xlsx"), ("a.wav", "one recording")]
)
def test_read_corpus_rejects_unsupported_file_type_with_advice(tmp_path, name, cause):
    (tmp_path / name).write_bytes(bytes(100))
    with pytest.raises(InputError, match=cause):
        read_corpus(tmp_path / name)


@pytest.mark.parametrize("column", ["start_ms", "End (ms)", "start_sample"])
def test_manifest_rejects_time_columns_in_other_units(tmp_path, column):
    with pytest.raises(InputError, match="is not in seconds"):
        read_manifest_corpus(tmp_path, f"file,emotion,{column}\na.wav,sad,1500\n")


def test_directory_names_give_labels_and_folder_column(tmp_path):
    corpus = read_directory_corpus(
        tmp_path, "train/Angry/a.wav", "train/sad/b.flac", "test/anger/c.wav", "loose.wav", "train/sad/x.txt"
    )
    assert sorted((entry.columns["folder"], entry.label) for entry in corpus.entries) == [
        ("test", "anger"),
        ("train", "anger"),
        ("train", "sadness"),
    ]
    assert corpus.findings[0].items == ["loose.wav"]


def test_directory_labels_need_not_be_emotions(tmp_path):
    assert get_speakers_and_labels(read_directory_corpus(tmp_path, "all/Polite/a.wav", "all/rude/b.wav")) == [
        ("", "polite"),
        ("", "rude"),
    ]


@pytest.mark.parametrize(
    ("names", "expected", "credit"),
    [
        (
            ["wav/03a01Fa.wav", "wav/16b10Wb.wav", "wav/11a02Ld.wav"],
            [("03", "happiness"), ("11", "boredom"), ("16", "anger")],
            "Burkhardt",
        ),
        (
            ["Actor_01/03-01-02-01-01-01-01.wav", "Actor_24/03-01-08-02-02-02-24.wav"],
            [("01", "calm"), ("24", "surprise")],
            "Livingstone",
        ),
        (
            ["AudioWAV/1001_DFA_ANG_XX.wav", "AudioWAV/1040_ITH_SAD_X.wav"],
            [("1001", "anger"), ("1040", "sadness")],
            "Cao",
        ),
        (
            ["AudioData/DC/sa01.wav", "AudioData/KL/su15.wav", "AudioData/JE/a01.wav"],
            [("DC", "sadness"), ("JE", "anger"), ("KL", "surprise")],
            "Haq",
        ),
        (["ALL/DC_n30.wav", "ALL/JK_f02.wav"], [("DC", "neutral"), ("JK", "fear")], "Haq"),
        (
            [
                "OAF_Fear/OAF_back_fear.wav",
                "YAF_pleasant_surprised/YAF_bar_ps.wav",
                "OAF_neutral/OA_bite_neutral.wav",
            ],
            [("OAF", "fear"), ("OAF", "neutral"), ("YAF", "surprise")],
            "Toronto",
        ),
    ],
)
def test_public_corpus_is_identified_from_file_names(tmp_path, names, expected, credit):
    corpus = read_directory_corpus(tmp_path, *names)
    assert get_speakers_and_labels(corpus) == expected
    assert len(corpus.credits) == 1 and credit in corpus.credits[0]


def test_take_in_several_formats_gives_one_entry(tmp_path):
    (tmp_path / "VideoDemographics.csv").write_text('"ActorID","Age","Sex"\n1001,51,"Male"\n')
    names = ("AudioMP3/1001_DFA_ANG_XX.mp3", "AudioWAV/1001_DFA_ANG_XX.wav", "VideoFlash/1001_DFA_ANG_XX.flv")
    (entry,) = read_directory_corpus(tmp_path, *names).entries
    assert (Path(entry.file).suffix, Path(entry.video).suffix, entry.columns["sex"]) == (
        ".wav",
        ".flv",
        "male",
    )


def test_relabelled_public_corpus_keeps_speakers(tmp_path):
    corpus = read_directory_corpus(tmp_path, "negative/03a01Wa.wav", "positive/08a01Fd.wav")
    assert get_speakers_and_labels(corpus) == [("03", "negative"), ("08", "positive")]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "contains no recordings"),
        (["a.wav", "b.wav"], "has no labels"),
        (["manifest.csv", "manifest.xlsx"], "contains both"),
    ],
)
def test_read_corpus_rejects_invalid_directory(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        read_directory_corpus(tmp_path, *names)


@pytest.mark.parametrize("name", ["emodb", "ravdess", "cremad"])
def test_file_name_metadata_matches_manifest(corpora, name):
    from_file_names, from_manifest = read_corpus(corpora / name / "audio"), read_corpus(corpora / name)
    assert Counter((entry.file, entry.speaker, entry.label) for entry in from_file_names.entries) == Counter(
        (entry.file, entry.speaker, entry.label) for entry in from_manifest.entries
    )


@pytest.mark.parametrize(
    ("name", "licence"), [("emodb", "CC0"), ("cremad", "ODbL"), ("javanese", "MIT"), ("ravdess", "NC")]
)
def test_public_corpus_credit_names_licence(corpora, name, licence):
    (credit,) = read_corpus(corpora / name).credits
    assert licence in credit


def test_banglaser_file_names_are_not_identified_as_ravdess(tmp_path):
    names = ["03-01-01-01-01-01-01.wav", "03-01-02-01-01-02-01.wav", "03-01-04-02-03-01-01.wav"]
    (tmp_path / "m.csv").write_text("file,label\n" + "".join(f"{name},sad\n" for name in names))
    assert read_corpus(tmp_path / "m.csv").credits == ()
    with pytest.raises(InputError, match="has no labels"):
        read_directory_corpus(tmp_path, *names)


@pytest.mark.parametrize("name", ["banglaser", "emozionalmente", "indowavesentiment", "resd"])
def test_corpus_without_distinctive_file_names_has_no_credit(corpora, name):
    assert read_corpus(corpora / name).credits == ()
