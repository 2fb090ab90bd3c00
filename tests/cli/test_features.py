import io
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from matplotlib.figure import Figure
from PIL import Image
from scipy.io import arff
from synthetic import SAMPLE_RATE, synthesize_speech

import mien
from mien.extraction.batch import iter_extraction_results
from mien.extraction.plot import draw_features
from mien.extraction.selection import select_features
from mien.extraction.writers import write_features
from mien.feature_sets.clip_loader import load_clip

FILE_NAMES = ["=1+1.wav", 'a, "b" it\'s ü.flac', "nan.wav"]


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    input_directory = tmp_path_factory.mktemp("recordings")
    for seed, name in enumerate(FILE_NAMES):
        soundfile.write(input_directory / name, synthesize_speech(0.6 + seed / 5, seed=seed), SAMPLE_RATE)
    return input_directory


def read_npz(path):
    with np.load(path) as stored:
        labels = pd.DataFrame({name: stored[name] for name in stored if name not in ("columns", "values")})
        return labels.join(pd.DataFrame(stored["values"], columns=stored["columns"]))


READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "parquet": pd.read_parquet,
    "npz": read_npz,
}


@pytest.mark.parametrize(
    ("table_format", "frames"),
    [("csv", False), ("tsv", True), ("parquet", False), ("parquet", True), ("npz", False), ("npz", True)],
)
def test_written_table_equals_python_api_result(cli, input_directory, tmp_path, table_format, frames):
    output = tmp_path / f"out.{table_format}"
    process = cli("features", input_directory, "--set", "mfcc,haq", "-o", output, *["--frames"] * frames)
    assert (process.returncode, process.stdout) == (0, "")
    expected = mien.features(input_directory, "mfcc,haq", frames=frames)
    pd.testing.assert_frame_equal(
        READERS[table_format](output).astype(expected.dtypes), expected, check_exact=True
    )


@pytest.mark.parametrize(
    ("table_format", "frames"), [("csv", True), ("tsv", False), ("parquet", False), ("npz", True)]
)
def test_table_of_turns_equals_python_api_result(cli, talk_file, tmp_path, table_format, frames):
    (turns := tmp_path / "turns.csv").write_text('start,end,speaker\n0.5,2.5,"Ünal, ""A"""\n3.5,5.5,\n')
    output = tmp_path / f"out.{table_format}"
    options = ["--set", "lpc", "--segments", turns, "-o", output, *["--frames"] * frames]
    assert cli("features", talk_file, *options).returncode == 0
    expected = mien.features(talk_file, "lpc", segments=turns, frames=frames)
    assert list(expected.speaker.fillna("").unique()) == ['Ünal, "A"', ""]
    actual = READERS[table_format](output).astype(expected.dtypes)
    pd.testing.assert_frame_equal(
        actual.fillna({"speaker": ""}), expected.fillna({"speaker": ""}), check_exact=True
    )


def test_speaker_formula_is_escaped_and_missing_speaker_is_missing_value(talk_file):
    selection = select_features("lpc", per_turn=True)
    results = list(iter_extraction_results([talk_file], selection, segments=[(1, 2, "=A1"), (4, 5)]))
    for table_format, expected in [("csv", ["'=A1", ""]), ("arff", ["'=A1'", "?"])]:
        write_features(file := io.BytesIO(), table_format, selection, results)
        assert [line.split(",")[3] for line in file.getvalue().decode().splitlines()[-2:]] == expected


def test_arff_output_is_readable_by_scipy(cli, input_directory):
    text = cli(
        "features", FILE_NAMES[1], "--set", "lpc", "--frames", "--format", "arff", cwd=input_directory
    ).stdout
    quoted = "'a, \"b\" it\\'s ü.flac'"
    # SciPy reads no string attribute, so the name becomes a nominal one.
    rows, _ = arff.loadarff(io.StringIO(text.replace("file string", "file {x}").replace(quoted, "x")))
    expected = mien.features(input_directory / FILE_NAMES[1], "lpc", frames=True).drop(columns="file")
    pd.testing.assert_frame_equal(pd.DataFrame(rows).drop(columns="file"), expected, check_dtype=False)


def test_missing_file_is_skipped_and_formula_name_is_escaped(cli, input_directory):
    process = cli("features", FILE_NAMES[0], "missing.wav", "--set", "LPC", cwd=input_directory)
    assert process.returncode == 1
    assert "missing.wav: no such file" in process.stderr.lower()
    assert list(pd.read_csv(io.StringIO(process.stdout)).file) == ["'=1+1.wav"]


def test_run_without_results_preserves_existing_table(cli, tmp_path):
    (existing_table := tmp_path / "old.csv").write_text("kept")
    (tmp_path / "empty.wav").touch()
    assert cli("features", tmp_path / "empty.wav", "-o", existing_table).returncode == 1
    assert (existing_table.read_text(), len(list(tmp_path.iterdir()))) == ("kept", 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "mfc"], "unknown feature set 'mfc'"),
        (["-o", "out.xlsx"], "names no format"),
        (["--plot", "out.png"], "exactly one recording"),
    ],
)
def test_usage_error_names_cause_and_writes_nothing(cli, input_directory, tmp_path, arguments, cause):
    process = cli("features", input_directory, *arguments, cwd=tmp_path)
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in process.stderr


def test_phone_labels_are_matched_by_file_stem(cli, input_directory, tmp_path):
    for name in ("labelled", "unlabelled"):
        shutil.copy(input_directory / "nan.wav", tmp_path / f"{name}.wav")
    (tmp_path / "Labelled.lab").write_text("#\n0.1 1 sil\n0.3 1 s\n0.8 1 a\n")
    process = cli("features", tmp_path, "--set", "haq", "--phones", tmp_path)
    labelled, unlabelled = pd.read_csv(io.StringIO(process.stdout)).itertuples()
    assert (labelled.haq_duration_voiced, labelled.haq_duration_unvoiced) == pytest.approx((0.5, 0.2))
    assert unlabelled.haq_duration_voiced > 0.7
    assert "unlabelled.wav: has no phone labels" in process.stderr


def test_plot_without_output_option_writes_no_table(cli, talk_file, tmp_path):
    process = cli("features", talk_file, "--plot", tmp_path / "plot.png")
    assert (process.returncode, process.stdout) == (0, "")
    assert np.asarray(Image.open(tmp_path / "plot.png").convert("L")).std() > 40


@pytest.mark.parametrize(
    "samples", [synthesize_speech(1.0), np.zeros(SAMPLE_RATE), synthesize_speech(1.0)[5000:5050]]
)
@pytest.mark.filterwarnings("error")
def test_plot_has_a_panel_for_each_feature(samples):
    figure = Figure()
    draw_features(figure, load_clip(samples, sample_rate=SAMPLE_RATE))
    labels = {axes.get_ylabel().split()[0] for axes in figure.axes}
    assert labels >= {
        "MFCC",
        "Modulation",
        "LPC",
        "RASTA-PLP",
        "EAC",
        "Spectrogram",
        "Waveform",
        "Lag",
        "Hamming",
    }
