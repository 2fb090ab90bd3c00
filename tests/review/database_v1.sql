-- A database of schema version 1. Never regenerate it: later versions must open it as it is.
PRAGMA application_id = 1835623790;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE file_digests (
        path BLOB PRIMARY KEY, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, digest TEXT NOT NULL
    );
INSERT INTO "file_digests" VALUES(X'2F63616C6C732F63616C6C2E776176',1000,5,'abababababababababababababababababababababababababababababababab');
CREATE TABLE recordings (
        digest TEXT PRIMARY KEY, origin TEXT NOT NULL, overview TEXT NOT NULL, is_reviewed INTEGER NOT NULL,
        path BLOB, has_video INTEGER NOT NULL, options TEXT NOT NULL, baselines TEXT NOT NULL,
        edits TEXT NOT NULL, turn_file_name TEXT, turn_file BLOB, timeline TEXT NOT NULL,
        waveform BLOB NOT NULL
    );
INSERT INTO "recordings" VALUES('abababababababababababababababababababababababababababababababab','directory','{"name": "call.wav", "duration": 6.0, "emotion": "weary", "escalation": 0.0, "correction_count": 1, "is_reviewed": true}',1,X'2F63616C6C732F63616C6C2E776176',0,'{"per_turn": true}','[{"speaker_id": "1", "start": 0, "end": 2, "file_name": null}, {"speaker_id": null, "start": null, "end": null, "file_name": "calm.wav"}]','{"corrections": [{"track": "channel 2", "start": 3, "end": 5, "label": "weary", "speaker_id": null}], "speaker_names": {"1": "Zo\u00eb"}}','turns.csv',X'302C320A','{"file": "call.wav", "duration": 6.0, "model": "default", "summary": null, "segments": [{"start": 0.0, "end": 2.0, "speaker": "1", "emotion": "neutral", "confidence": 0.9, "doubtful": false, "scores": {"anger": 0.1, "neutral": 0.9}, "sources": ["voice"], "arousal": 0.08, "valence": -0.07, "text": "Hello.", "channel": 1, "corrected": false}, {"start": 3.0, "end": 5.0, "speaker": "2", "emotion": "anger", "confidence": 0.8, "doubtful": false, "scores": {"anger": 0.8, "neutral": 0.2}, "sources": ["voice"], "arousal": 0.64, "valence": -0.56, "text": null, "channel": 2, "corrected": false}], "warnings": [], "version": 1}',X'0000803E0000003F');
CREATE TABLE undo_steps (id INTEGER PRIMARY KEY, digest TEXT NOT NULL REFERENCES recordings ON UPDATE CASCADE ON DELETE CASCADE, edits TEXT NOT NULL);
INSERT INTO "undo_steps" VALUES(1,'abababababababababababababababababababababababababababababababab','{"corrections": [], "speaker_names": {}}');
INSERT INTO "undo_steps" VALUES(2,'abababababababababababababababababababababababababababababababab','{"corrections": [], "speaker_names": {"1": "Zo\u00eb"}}');
CREATE INDEX undo_steps_by_digest ON undo_steps (digest);
COMMIT;
