// The JSON of the server's routes, besides the timeline's own types.

import type { Colors, View } from "../timeline/types.d.ts";

export type FormFields = [string, string | Blob][];

/** The fields of `AnalysisOptions` that differ from their defaults. */
export type AnalysisOptions = Record<string, string | number | boolean>;

export interface Model {
  name: string;
  emotions: string[];
  sources: string[];
  takes_baseline: boolean;
}

export interface ServerDescription {
  models: Model[];
  formats: string[];
  limits: { upload_bytes: number; seconds: number };
}

/** A baseline that is not stored yet: a time range such as "0-8", or a file. */
export interface NewBaseline {
  speaker: string | null;
  range?: string;
  file?: File;
}

export interface StoredBaseline {
  speaker: string | null;
  start: number | null;
  end: number | null;
  file_name: string | null;
}

export interface StoredView extends View {
  id: string;
  origin: "directory" | "upload" | "timeline";
  has_video: boolean;
  is_in_directory: boolean;
  options: AnalysisOptions;
  turn_file_name: string | null;
  baselines: StoredBaseline[];
  unmatched_label_count: number;
  is_reviewed: boolean;
  can_undo: boolean;
}

export interface ListRow {
  /** Null until the recording is stored. */
  id: string | null;
  name: string;
  state: "queued" | "running" | "done" | "failed";
  progress?: number;
  error?: string | null;
  duration?: number;
  emotion?: string | null;
  escalation?: number | null;
  correction_count?: number;
  is_reviewed?: boolean;
}

export interface RecordingListing {
  directory: string | null;
  warnings: string[];
  colors: Colors;
  rows: ListRow[];
}

export interface UploadResult {
  ids: string[];
  has_audio: boolean;
  /** The content was already stored, so the request's options were not applied. */
  has_ignored_options?: boolean;
}

export interface TaskContext {
  signal: AbortSignal;
  /** Show the task's current step, with its completed fraction if that is known. */
  reportProgress: (step: string, fraction?: number) => void;
}
