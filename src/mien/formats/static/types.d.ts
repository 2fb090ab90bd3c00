// The JSON that timeline/schema.py, formats/html.py and formats/summary_table.py produce. Times are in seconds.

/** A CSS hex color for each emotion label. */
export type Colors = Record<string, string>;

export interface Label {
  emotion: string;
  confidence: number;
  doubtful?: boolean;
  corrected?: boolean;
}

export interface Dimensions {
  arousal?: number | null;
  valence?: number | null;
}

export interface TimeRange {
  start: number;
  end: number;
}

export interface Prediction extends Label, Dimensions {
  doubtful: boolean;
  scores: Record<string, number>;
}

export interface Segment extends Prediction, TimeRange {
  speaker: string | null;
  sources: string[];
  face?: string | null;
  by_source?: Record<string, Record<string, number>>;
  text?: string | null;
  channel?: number | null;
}

export interface Moment extends Label, TimeRange {}

export interface Person extends Prediction {
  speaker: string | null;
  face?: string;
  seconds: Record<string, number>;
  moments: Moment[];
}

export interface Summary extends Prediction {
  speakers: Person[];
}

export interface Timeline {
  file: string;
  duration: number;
  model: string;
  version: number;
  summary: Summary | null;
  segments: Segment[];
  warnings: string[];
}

export interface TrackItem extends Label, Dimensions, TimeRange {
  /** Index in `Timeline.segments`. */
  index: number;
}

export interface Track {
  name: string;
  items: TrackItem[];
}

export interface View {
  timeline: Timeline;
  caption: string;
  tracks: Track[];
  /** Display name of each element of `Summary.speakers`. */
  people: string[];
  colors: Colors;
  /** Peak amplitudes, evenly spaced from `waveformStart` (default 0) to the end of the recording. */
  waveform: number[];
  waveformStart?: number;
}

export interface SummaryRow extends Dimensions {
  file: string;
  speaker: string | null;
  duration: number | null;
  speech_seconds: number | null;
  emotion: string | null;
  confidence: number | null;
  escalation: number | null;
  error: string | null;
  [column: `seconds_${string}`]: number | null | undefined;
}
