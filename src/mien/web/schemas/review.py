"""Request schemas of the routes under `/v1/review/`."""

from typing import Annotated, Any, Literal

from pydantic import Field, Json

from mien.timeline.schema import Name
from mien.web.schemas.requests import AnalysisOptions, BaselineMode, RequestSchema
from mien.web.uploads import Upload

_SpeakerName = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class NewBaseline(RequestSchema):
    """A time range such as 0-8, or the name of a `baseline_file` upload. No speaker means every speaker."""

    speaker: _SpeakerName | None = None
    range: str | None = None
    file_name: Name | None = None


class AudioForm(RequestSchema):
    """A request that needs the recording's content, as an upload unless it is in the directory."""

    file: Upload | None = None


class StoredOptions(AnalysisOptions):
    """The options that are stored with a recording. `baseline` applies only if it has no given baselines."""

    baseline: BaselineMode | None = None

    def get_options(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        return super().get_options() | self.model_dump(include={"baseline"}, exclude_defaults=True)


class ReanalysisForm(StoredOptions, AudioForm):
    """The fields of an analysis. `baselines` are added to the stored ones."""

    segments: Upload | None = None
    remove_segments: bool = False
    baselines: Json[list[NewBaseline]] = Field(default_factory=list)


class UploadForm(ReanalysisForm):
    """A recording or saved timelines. With `timeline`, a live stream's result replaces the analysis."""

    file: Upload
    timeline: Upload | None = None


class StoredExportForm(AudioForm):
    """The fields of an export. Only mp4 needs the recording."""

    format: str


class SegmentEdit(RequestSchema):
    """An edit of one segment or of its speaker. `start` and `end` detect an `index` that is out of date."""

    action: Literal["set_label", "rename_speaker", "assign_speaker"]
    index: int = Field(ge=0)
    start: float
    end: float
    value: _SpeakerName


class ReviewState(RequestSchema):
    """Whether the reviewer has finished a recording."""

    is_reviewed: bool


class ScanRequest(RequestSchema):
    """A new scan of the directory. With `options`, the stored recordings are analysed again."""

    options: StoredOptions | None = None
