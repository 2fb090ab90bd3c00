import inspect
import re

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from mien import learn
from mien.learn.nearest_neighbors import NearestNeighborsClassifier

ESTIMATORS = [
    learn.PlusLTakeAwayR(2),
    learn.GaussianClassifier(),
    learn.GaussianMixtureClassifier(),
    learn.KernelRidgeClassifier(),
    learn.LevelFusion([[0], slice(None)], level="features"),
    learn.LevelFusion([[0], slice(None)], level="decision"),
    learn.MaximumMarginCriterion(),
    NearestNeighborsClassifier(),
    learn.ScreeningCascade([(2, [0])]),
    learn.TunedSVM(costs=(10,), gammas=(0.5,)),
    learn.SummedProbabilities([(learn.GaussianClassifier(), slice(None)), (learn.GaussianClassifier(), [0])]),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_estimator_passes_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 30
    failures = {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    }
    assert failures == {}


@pytest.mark.parametrize("name", learn.__all__)
def test_estimator_docstring_lists_constructor_parameters_in_order(name):
    estimator_class = getattr(learn, name)
    parameters_section, _ = inspect.getdoc(estimator_class).split("\nAttributes\n")
    documented = re.findall(r"^(\w+) : ", parameters_section, re.MULTILINE)
    assert documented == list(inspect.signature(estimator_class).parameters)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (learn.GaussianClassifier(pooling=2), "pooling must be between 0 and 1, got 2"),
        (learn.GaussianClassifier(shrinkage=-1), "shrinkage must be between 0 and 1, got -1"),
        (learn.PlusLTakeAwayR(0), "n_features must be at least 1, got 0"),
        (learn.PlusLTakeAwayR(plus=1), "take_away must be at least 0 and less than plus=1, got 1"),
        (
            learn.LevelFusion([[0]], level="late"),
            "level must be one of features, selection, reduction, decision, got 'late'",
        ),
    ],
)
def test_invalid_parameter_error_names_constraint_and_value(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(np.eye(4), [0, 0, 1, 1])
