"""The predictions of an evaluation, before any metric is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mien.corpus.entries import Finding
from mien.datasets.dataset import Dataset
from mien.evaluation.metrics import Predictions
from mien.evaluation.prediction import ALL_MODALITIES
from mien.evaluation.protocol import Protocol

type TransferMatrix = dict[str, dict[str, float | None]]
"""The UAR or CCC by training corpus, then by test corpus. None if the pair cannot be scored."""


@dataclass(frozen=True)
class EvaluationOutcome:
    """The test-set predictions of one or more systems. A system is a recipe or a trained model."""

    test_set: Dataset
    """The tested rows, in the order of the predictions."""
    predictions: Mapping[str, Mapping[str, Predictions]]
    """Keyed by system name, then by `ALL_MODALITIES` or a modality."""
    protocol: Protocol
    findings: Sequence[Finding]
    all_label_predictions: Mapping[str, Predictions] = field(default_factory=dict)
    """Leave-one-corpus-out only: each system's predictions before restriction to each corpus's labels."""
    transfer_matrices: Mapping[str, TransferMatrix] = field(default_factory=dict)
    """Leave-one-corpus-out only: each system's train-by-test matrix."""

    @property
    def fused_predictions(self) -> dict[str, Predictions]:
        """The final predictions of each system."""
        return {name: by_modality[ALL_MODALITIES] for name, by_modality in self.predictions.items()}
