"""A two-component Gaussian mixture in one dimension, used to describe a pitch distribution."""

import numpy as np

from mien.runtime.jit import compile_kernel

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-5
_MIN_VARIANCE = 1e-3  # prevents a component from collapsing onto one value


def two_gaussians(values: np.ndarray) -> np.ndarray:
    """Fit a mixture of two Gaussians by expectation-maximization.

    The components are initialized from the lower and upper half of the sorted values, so the result is
    deterministic.

    Parameters
    ----------
    values : array-like, shape (n,)
        Observations, such as the pitch of voiced frames.

    Returns
    -------
    np.ndarray of float64, shape (2, 3)
        The weight, mean and standard deviation of each component, in order of increasing mean. Constant
        input gives two equal components with standard deviation 0. Empty input gives zeros.

    References
    ----------
    S. Haq, P. J. B. Jackson and J. Edge, "Audio-visual feature selection and reduction for emotion
    classification", AVSP 2008.
    """
    values = np.asarray(values, np.float64)
    if not len(values):
        return np.zeros((2, 3))
    mean, std = values.mean(), values.std()
    if std <= 1e-9 * abs(mean):
        return np.array([[0.5, mean, 0.0]] * 2)
    components = _fit_standardized_mixture(np.sort((values - mean) / std)) * [1, std, std] + [0, mean, 0]
    return components[components[:, 1].argsort()]


@compile_kernel
def _fit_standardized_mixture(values: np.ndarray) -> np.ndarray:
    """Fit the mixture to sorted values with mean 0 and variance 1.

    The totals over both components are known, so only the first component's moments are accumulated.
    """
    value_count, components = len(values), np.zeros((2, 3))
    moment0 = moment1 = moment2 = 0.0
    for value in values[: value_count // 2]:
        moment0 += 1
        moment1 += value
        moment2 += value * value
    for _ in range(_MAX_ITERATIONS):
        # Maximization step.
        parameter_change = 0.0
        moments = ((moment0, moment1, moment2), (value_count - moment0, -moment1, value_count - moment2))
        for index, (weight_sum, value_sum, square_sum) in enumerate(moments):
            effective_count = max(weight_sum, 1e-9)
            mean = value_sum / effective_count
            std = np.sqrt(max(square_sum / effective_count - mean * mean, _MIN_VARIANCE))
            parameter_change += abs(mean - components[index, 1]) + abs(std - components[index, 2])
            components[index, 0] = effective_count / value_count
            components[index, 1] = mean
            components[index, 2] = std
        if parameter_change < _TOLERANCE:
            break
        # Expectation step.
        log_odds_offset = np.log(components[1, 0] * components[0, 2] / (components[0, 0] * components[1, 2]))
        moment0 = moment1 = moment2 = 0.0
        for value in values:
            z0 = (value - components[0, 1]) / components[0, 2]
            z1 = (value - components[1, 1]) / components[1, 2]
            responsibility = 1 / (1 + np.exp(min(50.0, log_odds_offset + 0.5 * (z0 * z0 - z1 * z1))))
            moment0 += responsibility
            moment1 += responsibility * value
            moment2 += responsibility * value * value
    return components
