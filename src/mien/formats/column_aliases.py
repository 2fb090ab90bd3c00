"""Alternative column names that turn tables and corpus manifests both accept, in order of preference."""

START_ALIASES = (
    "start_time",
    "starttime",
    "start_s",
    "start_sec",
    "start_seconds",
    "begin",
    "begin_time",
    "onset",
)
END_ALIASES = ("end_time", "endtime", "end_s", "end_sec", "end_seconds", "stop", "stop_time", "offset")
SPEAKER_ALIASES = (
    "speaker_id",
    "speakerid",
    "speaker_name",
    "spk",
    "spk_id",
    "actor",
    "actor_id",
    "actorid",
    "talker",
    "subject",
    "subject_id",
    "participant",
    "participant_id",
    "person",
)
