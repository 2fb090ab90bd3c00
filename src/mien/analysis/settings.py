"""The options of an analysis, validated against the model."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from mien.errors import UsageError
from mien.formats.turn_source import TurnSource
from mien.models.modalities import select_modalities
from mien.models.model import Head, Model

type SpeakerCount = int | Literal["auto"]


def parse_speakers(speakers: object) -> SpeakerCount | None:
    """Validate the `speakers` argument, which may be the text of an integer. None selects the default."""
    if speakers is None:
        return None
    text = str(speakers).strip().lower() if isinstance(speakers, str | Integral) else ""
    if text == "auto":
        return "auto"
    if not (text.isdecimal() and len(text) <= 3 and int(text) >= 1):
        raise UsageError(f"speakers must be auto or an integer from 1 to 999, got {speakers!r:.80}")
    return int(text)


@dataclass(frozen=True, eq=False)
class AnalysisSettings:
    """Normalized options of `Analyzer`, which documents them. Invalid values raise `UsageError`."""

    model: Model
    emotions: tuple[str, ...] | None
    channels: str | None
    turns: TurnSource | None
    use: str | None
    max_seconds: float
    per_turn: bool = False
    speakers: SpeakerCount | None = None

    def __post_init__(self) -> None:
        if self.channels not in (None, "mix", "split"):
            raise UsageError(f"channels must be mix or split, got {self.channels!r}")
        if self.per_turn and self.turns is None:
            raise UsageError("per_turn requires segments, which define the turns")
        heads = [self.model.heads[modality] for modality in self.modalities]
        model_labels = sorted({label for head in heads for label in head.labels})
        choices = ", ".join(model_labels)
        if self.emotions == ():
            raise UsageError(f"emotions must include at least one of {choices}, got none")
        for label in self.emotions or ():
            if label not in model_labels:
                raise UsageError(f"unknown emotion '{label}'; emotions must be among {choices}")

    @property
    def modalities(self) -> tuple[str, ...]:
        """The modalities that `use` requests; by default, all that the model has."""
        return select_modalities(self.use, self.model.heads, self.model.name)

    @property
    def speaker_count(self) -> int | None:
        """The number of speakers to find by diarization, or None to estimate it."""
        if self.speakers is None and self.model.detector == "voicing":
            return 1  # such a model needs no download, and diarization does
        return self.speakers if isinstance(self.speakers, int) else None

    @property
    def voice_head(self) -> Head:
        """The model's voice head."""
        return self.model.heads["voice"]

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, restricted to `emotions`."""
        return tuple(label for label in self.model.labels if not self.emotions or label in self.emotions)

    def uses_modality(self, modality: str) -> bool:
        """Return whether `modality` is requested and its head predicts at least one of `labels`."""
        if modality not in self.modalities:
            return False
        return any(label in self.labels for label in self.model.heads[modality].labels)
