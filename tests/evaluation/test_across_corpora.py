import json

import numpy as np
import pytest
from synthetic_corpus import read_manifest_rows, write_clip, write_manifest

import mien
from mien.errors import InputError, UsageError


@pytest.fixture
def manifests(synthetic_manifest, tmp_path):
    """Split the synthetic corpus: `a` has two speakers, `b` lacks happiness, and only `c` has boredom."""
    rows = read_manifest_rows(synthetic_manifest)
    rows[0]["emotion"] = rows[19]["emotion"] = "sadness"  # wrong labels, so that the UARs differ
    boredom = rows[-1] | {"file": write_clip(tmp_path / "bored.wav", "calm", 77), "emotion": "boredom"}
    subsets = {
        "a": rows[:18],
        "b": [row for row in rows[18:27] if row["emotion"] != "happiness"],
        "c": [*rows[27:], boredom],
    }
    return {name: write_manifest(tmp_path / f"{name}.csv", subset) for name, subset in subsets.items()}


def test_left_out_corpus_is_scored_by_the_model_that_train_fits_to_the_rest(manifests):
    evaluation = mien.evaluate(list(manifests.values()), recipe="classic")
    results, frame = evaluation.results, evaluation.to_frame()
    for name, manifest in manifests.items():
        model = mien.train(
            [path for path in manifests.values() if path != manifest], recipe="classic", notify=None
        )
        own_labels = sorted({row["emotion"] for row in read_manifest_rows(manifest)} & set(model.labels))
        expected = mien.evaluate(manifest, model=model, emotions=own_labels)
        columns = [f"score_{label}" for label in own_labels]
        np.testing.assert_allclose(
            frame[frame.corpus == name][columns], expected.to_frame()[columns], atol=1e-4
        )
        assert results["corpora"][name]["recall"] == expected.results["recall"]
        among_all = mien.evaluate(manifest, model=model).unweighted_accuracy
        assert results["corpora"][name]["unweighted_accuracy_all_labels"] == among_all
    for key in ("unweighted_accuracy", "calibration_error"):
        assert results[key] == pytest.approx(sum(row[key] for row in results["corpora"].values()) / 3)
    assert results["chance"] == pytest.approx((1 / 3 + 1 / 2 + 1 / 3) / 3)
    assert (results["protocol"], results["speaker_independent"]) == ("leave-one-corpus-out", True)
    assert "c: did not test 1 clip labelled boredom, which the other corpora lack" in map(
        str, evaluation.audit
    )


def test_train_by_test_matrix_matches_separate_evaluations(manifests):
    matrix = mien.evaluate(manifests.values(), recipe="classic").results["train_by_test"]
    a, b, _ = manifests.values()
    options = {"recipe": "classic"}
    assert matrix["a"]["a"] == mien.evaluate(a, **options).unweighted_accuracy
    assert matrix["b"]["a"] == mien.evaluate(b, test=a, **options).unweighted_accuracy
    assert matrix["b"]["b"] is None  # one speaker


def test_several_training_corpora_with_test_corpus_match_left_out_result(manifests):
    a, b, c = manifests.values()
    expected = mien.evaluate([a, b, c], recipe="classic").results["corpora"]["a"]
    actual = mien.evaluate([b, c], test=a, recipe="classic")
    assert actual.unweighted_accuracy == expected["unweighted_accuracy_all_labels"]


def test_evaluate_command_reports_corpora_in_json_and_html(manifests, tmp_path, cli):
    report = tmp_path / "report.html"
    result = cli("evaluate", *manifests.values(), "--recipe", "classic", "--json", "--report", report)
    assert list(json.loads(result.stdout)["corpora"]) == ["a", "b", "c"]
    for text in (
        "among its own labels",
        "UAR of classic by training corpus",
        "Recall of classic by left-out",
    ):
        assert text in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("options", [{"model": "classic"}, {"fold_column": "take"}])
def test_single_corpus_option_with_several_corpora_raises_usage_error(manifests, options):
    with pytest.raises(UsageError, match="requires one corpus, got 3"):
        mien.evaluate(manifests.values(), **options)


def test_corpora_without_common_labels_raise_input_error(manifests, tmp_path):
    rows = [row | {"emotion": f"very {row['emotion']}"} for row in read_manifest_rows(manifests["b"])]
    with pytest.raises(InputError, match="no corpus has two labels in common"):
        mien.evaluate([manifests["a"], write_manifest(tmp_path / "d.csv", rows)], recipe="classic")


def test_copy_of_corpus_raises_input_error(manifests, tmp_path):
    copy = write_manifest(tmp_path / "copy.csv", read_manifest_rows(manifests["a"]))
    with pytest.raises(InputError, match="every corpus needs usable clips of its own"):
        mien.evaluate([manifests["a"], copy], recipe="classic")
