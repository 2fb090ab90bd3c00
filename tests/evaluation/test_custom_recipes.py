"""A user's own feature tables and scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVC
from synthetic_corpus import read_manifest_rows

import mien
from mien.errors import UsageError


@pytest.fixture
def clips(synthetic_manifest):
    return pd.DataFrame(read_manifest_rows(synthetic_manifest))


@pytest.fixture
def embeddings(clips):
    values = pd.get_dummies(clips.emotion).to_numpy() + np.random.default_rng(0).normal(
        0, 0.6, (len(clips), 3)
    )
    return pd.DataFrame(values.astype(np.float32), index=clips.file)


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (LogisticRegression(), None),
        (SVC(break_ties=True), None),
        (SVC(decision_function_shape="ovo"), None),
        (RandomForestClassifier(5, random_state=3), None),
        (Ridge(), "take"),
    ],
)
def test_estimator_predictions_equal_scikit_learns_by_speaker(clips, embeddings, estimator, target):
    shuffled = embeddings.sample(frac=1, random_state=0)
    frame = mien.evaluate(clips, recipe=estimator, features=shuffled, target=target).to_frame()
    y_true = clips[target].astype(float) if target else clips.emotion
    expected = cross_val_predict(
        estimator, embeddings.to_numpy(), y_true, groups=clips.speaker, cv=LeaveOneGroupOut()
    )
    assert frame[f"predicted_{target}" if target else "predicted"].tolist() == pytest.approx(
        list(expected), abs=1e-5
    )


def test_table_set_and_recipe_are_compared_on_the_clips_of_the_table(clips, embeddings, tmp_path):
    embeddings[1:].to_csv(tmp_path / "own.csv")
    result = mien.evaluate(clips, features=[tmp_path / "own.csv", "MFCC"], recipe="classic")
    assert list(result.results["recipes"]) == [f"{tmp_path / 'own.csv'} features", "mfcc features", "classic"]
    assert result.results["clips"] == 35
    assert [finding.items for finding in result.audit] == [[clips.file[0]]]
    assert result.results["recipes"]["classic"]["difference_interval"][0] > 0


def test_estimator_without_seed_gives_reproducible_results(clips, embeddings):
    result = mien.evaluate(clips, recipe=[RandomForestClassifier(3)] * 2, features=embeddings)
    assert result.results["recipes"]["RandomForestClassifier on DataFrame features 2"][
        "difference_interval"
    ] == (0, 0)


def test_model_with_estimator_analyzes_a_recording(clips):
    model = mien.train(clips, recipe=RandomForestClassifier(10), features="mfcc")
    assert mien.analyze(clips.file[0], model=model).summary.emotion == clips.emotion[0]


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        ("evaluate", {"recipe": Ridge()}, "must be a classifier, got the regressor Ridge"),
        ("evaluate", {"recipe": SVC(), "target": "take"}, "must be a regressor"),
        ("evaluate", {"recipe": SVC}, "got the class SVC"),
        ("evaluate", {"recipe": 3}, "got int"),
        ("evaluate", {"features": "absent.csv"}, "an existing table or one of mfcc"),
        ("evaluate", {"features": np.zeros((2, 2))}, "got ndarray"),
        ("evaluate", {"features": "mfcc", "model": "classic"}, "cannot be combined with --features"),
        ("train", {"features": pd.DataFrame()}, "only evaluation accepts a table"),
        ("train", {"features": "mfcc", "recipe": "classic"}, "one recipe or one feature set"),
        ("train", {"recipe": SVC(), "output": "m.mien"}, "a model file holds no code"),
    ],
)
def test_invalid_recipe_or_features_raise_usage_error(synthetic_manifest, function, options, cause):
    with pytest.raises(UsageError, match=cause):
        getattr(mien, function)(synthetic_manifest, **options)


def test_report_in_notebook_is_an_escaped_fragment_with_scoped_styles(clips, embeddings):
    fragment = mien.evaluate(clips, features=embeddings, labels={"anger": "<b>"})._repr_html_()
    assert "&lt;b&gt;" in fragment and "<img" in fragment
    assert "<b>" not in fragment and "<html" not in fragment
    rules = fragment.split("<style>")[1].split("</style>")[0].strip().splitlines()
    assert all(rule.startswith(".mien-report") for rule in rules)
