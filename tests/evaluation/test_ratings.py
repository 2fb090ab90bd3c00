"""Training and evaluation on numeric ratings."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from synthetic_corpus import read_manifest_rows

import mien
from mien.cli.main import app
from mien.errors import InputError, UsageError
from mien.evaluation.regression.metrics import compute_concordance
from mien.models.graph import build_features_node
from mien.models.rating_head import RatingHead
from mien.training.ratings import infer_rating_scale
from mien.training.recipes.recipe import Recipe


@pytest.fixture
def rated(synthetic_manifest):
    clips = pd.DataFrame(read_manifest_rows(synthetic_manifest))
    clips["Arousal"] = clips.emotion.map({"anger": 5, "happiness": 4, "sadness": 1})
    clips["valence"] = clips.emotion.map({"anger": -2, "happiness": 2.5, "sadness": -1})
    return clips.drop(columns="emotion")


@pytest.mark.parametrize(
    ("y_pred", "expected"),
    [([1, 2, 3], 1), ([3, 2, 1], -1), ([2, 3, 4], 4 / 7), ([0, 2, 4], 0.8), ([2, 2, 2], 0)],
)
def test_concordance_matches_lins_formula(y_pred, expected):
    assert compute_concordance(np.array([1.0, 2, 3]), np.array(y_pred)) == pytest.approx(expected)


def test_weighted_concordance_equals_that_of_repeated_rows():
    rng = np.random.default_rng(0)
    (y_true, y_pred), weights = rng.normal(size=(2, 30)), rng.integers(4, size=30)
    expected = compute_concordance(y_true.repeat(weights), y_pred.repeat(weights))
    assert compute_concordance(y_true, y_pred, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [([1.4, 4.8], (1, 5)), ([0.2, 0.9], (0, 1)), ([-0.3, 0.8], (-1, 1)), ([-1, 2.5], (-3, 3))],
)
def test_rating_scale_is_range_rounded_outwards(ratings, expected):
    assert infer_rating_scale(np.array(ratings)) == expected


def test_dimensions_are_scaled_and_clipped():
    head = RatingHead(
        ("Arousal", "other", "valence"), build_features_node("x"), {"Arousal": (1, 5), "valence": (0, 1)}
    )
    assert head.predict_dimensions({"x": np.array([4, 9, -0.2])}) == {"arousal": 0.5, "valence": -1}


def test_command_reports_concordance_with_interval_and_scatter_plots(rated, tmp_path, capsys):
    rated.to_csv(tmp_path / "rated.csv", index=False)
    arguments = [
        "--target",
        "Arousal,valence",
        "--recipe",
        "classic",
        "--json",
        "--report",
        str(tmp_path / "r.html"),
    ]
    app(["evaluate", str(tmp_path / "rated.csv"), *arguments], standalone_mode=False)
    results = json.loads(capsys.readouterr().out)
    assert (results["protocol"], results["interval_over"]) == ("leave-one-speaker-out", "speakers")
    assert list(results["targets"]) == ["Arousal", "valence"]
    for metrics in results["targets"].values():
        assert metrics["ccc"] > 0.8
        assert metrics["interval"][0] <= metrics["ccc"] <= metrics["interval"][1] <= 1
    assert (tmp_path / "r.html").read_text().count("<img") == 2


def test_rating_that_only_identifies_the_speaker_is_not_predicted(rated, monkeypatch):
    training_speakers, fit_rating_head = [], Recipe.fit_rating_head

    def record_and_fit(recipe, dataset, seed):
        training_speakers.append(set(dataset.speakers))
        return fit_rating_head(recipe, dataset, seed)

    monkeypatch.setattr(Recipe, "fit_rating_head", record_and_fit)
    features = pd.get_dummies(rated.set_index("file").speaker, dtype=float)
    result = mien.evaluate(rated.assign(age=rated.speaker.astype(int)), target="age", features=features)
    assert result.results["targets"]["age"]["ccc"] <= 0
    assert list(map(len, training_speakers)) == [3] * 4


def test_test_corpus_saved_model_and_matrix_agree(rated, tmp_path):
    first, second = rated[rated.speaker < "03"], rated[rated.speaker >= "03"]
    options = {"target": "arousal", "recipe": "classic"}
    expected = mien.evaluate(first, test=second, **options).results["targets"]["arousal"]["ccc"]
    assert expected > 0.8
    mien.train(first, tmp_path / "m.mien", **options)
    result = mien.evaluate(second, model=tmp_path / "m.mien")
    assert result.results["targets"]["arousal"]["ccc"] == pytest.approx(expected, abs=1e-4)
    assert list(result.to_frame()) == ["recipe", "clip", "speaker", "arousal", "predicted_arousal"]
    metrics = mien.evaluate([first, second], **options).results["targets"]["arousal"]
    assert metrics["train_by_test"]["DataFrame 1"]["DataFrame 2"] == pytest.approx(expected, abs=1e-4)
    assert metrics["corpora"]["DataFrame 2"]["ccc"] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="that the model is trained on"):
        mien.evaluate(rated, model=tmp_path / "m.mien")


def test_model_file_stores_scales_and_refers_to_built_in_emotions(rated, tmp_path):
    findings = []
    mien.train(rated, tmp_path / "m.mien", target="arousal,take", features="mfcc", notify=findings.append)
    model = mien.load_model(tmp_path / "m.mien")
    assert (model.rating_head.targets, model.rating_head.scales) == (("arousal", "take"), {"arousal": (1, 5)})
    assert model.heads == mien.load_model("classic").heads
    assert [finding.items for finding in findings] == [["take"]]
    with zipfile.ZipFile(tmp_path / "m.mien") as archive:
        assert json.loads(archive.read("model.json"))["version"] == 2


@pytest.mark.parametrize(
    ("function", "options", "error", "cause"),
    [
        ("evaluate", {"target": "age"}, InputError, "no column 'age'; the columns found are: file, speaker"),
        ("evaluate", {"target": "sex"}, InputError, "--target sex must hold numbers, got 'male'"),
        ("evaluate", {"target": "constant"}, InputError, "needs two values or more, got only 1"),
        ("evaluate", {"target": "arousal", "model": "classic"}, UsageError, "trained with --target"),
        ("evaluate", {"target": "arousal", "recipe": "meudt2014"}, UsageError, "reads frames"),
        ("train", {"target": "arousal", "use": "face"}, UsageError, "must use the voice"),
        ("train", {"rating_scale": "1,5"}, UsageError, "requires --target"),
        ("train", {"target": "arousal", "rating_scale": "5,1"}, UsageError, "MIN below MAX"),
        (
            "train",
            {"target": "arousal", "rating_scale": (0, 1), "recipe": "classic"},
            UsageError,
            "from 1 to 5",
        ),
    ],
)
def test_invalid_target_raises_error_naming_the_cause(rated, function, options, error, cause):
    with pytest.raises(error, match=cause):
        getattr(mien, function)(rated.assign(constant=1), **options)
