// The panels below a timeline: its summary, and the scores of one segment.

/** @import { Colors, Dimensions, Label, Moment, Segment, Summary, View } from "./types.d.ts" */
import { createButton, createElement, createSwatch } from "./dom.js";
import { formatPercent, formatPrediction, formatSigned, formatTimestamp } from "./format.js";

/** @typedef {{ text: string, title: string }} Tag */
const DOUBTFUL_TAG = { text: "doubtful", title: "More likely wrong than right" };
const MIXED_TAG = { text: "mixed", title: "No emotion has half of the recording" };
const CORRECTED_TAG = { text: "corrected", title: "A reviewer set this label" };

/**
 * Create a bar chart of each label's fraction of the total, in descending order.
 * @param {Record<string, number>} values
 * @param {Colors} colors
 * @param {(value: number) => string} formatValue
 */
function createBarChart(values, colors, formatValue) {
  const entries = Object.entries(values).sort((first, second) => second[1] - first[1]);
  const total = entries.reduce((sum, [, value]) => sum + value, 0);
  const cells = entries.flatMap(([label, value]) => [
    createElement("span", {}, label),
    createElement("span", { className: "bar" }, createSwatch(colors[label], formatPercent(value / total))),
    createElement("span", { className: "muted" }, formatValue(value)),
  ]);
  return createElement("div", { className: "bars" }, ...cells);
}

/**
 * @param {string} title
 * @param {...(Node | string)} children
 */
function createPanel(title, ...children) {
  return createElement("section", { className: "panel" }, createElement("h3", {}, title), ...children);
}

/** @param {Dimensions} dimensions */
function createDimensionsLine({ arousal, valence }) {
  const parts = Object.entries({ arousal, valence }).flatMap(([name, value]) =>
    value == null ? [] : [`${name} ${formatSigned(value)}`],
  );
  if (!parts.length) return "";
  return createElement("p", { className: "muted", title: "From -1 to +1" }, parts.join(" \u00b7 "));
}

/**
 * @param {Label} label
 * @param {Colors} colors
 * @param {Tag} [doubtfulTag] Shown if `label` is doubtful.
 */
export function createHeadline(label, colors, doubtfulTag = DOUBTFUL_TAG) {
  const text = formatPrediction({ ...label, doubtful: false });
  const headline = createElement("p", { className: "headline" }, createSwatch(colors[label.emotion]), text);
  if (label.corrected || label.doubtful) {
    const tag = label.corrected ? CORRECTED_TAG : doubtfulTag;
    headline.append(createElement("span", { className: "tag", title: tag.title }, tag.text));
  }
  return headline;
}

/**
 * @param {Summary} summary
 * @param {Segment[]} segments
 * @param {Colors} colors
 */
function createOverallPanel(summary, segments, colors) {
  // Confident segments of different emotions make a recording mixed, not doubtful.
  const emotions = new Set(segments.filter((segment) => !segment.doubtful).map((segment) => segment.emotion));
  const headline = createHeadline(summary, colors, emotions.size > 1 ? MIXED_TAG : DOUBTFUL_TAG);
  const scores = createBarChart(summary.scores, colors, formatPercent);
  return createPanel("Overall", headline, createDimensionsLine(summary), scores);
}

/**
 * @param {Moment} moment
 * @param {Colors} colors
 * @param {(moment: Moment) => unknown} onSeek
 */
function createMomentButton(moment, colors, onSeek) {
  const startText = formatTimestamp(moment.start, 0);
  return createButton([createSwatch(colors[moment.emotion]), startText], () => onSeek(moment), {
    className: "small",
    ariaLabel: `${formatPrediction(moment)} at ${startText}`,
    title: formatPrediction(moment),
  });
}

/**
 * Create the overall panel and one panel per person.
 * @param {Pick<View, "timeline" | "colors" | "people">} view
 * @param {((moment: Moment) => unknown) | null} [onSeek] If null, the strongest segments are not listed.
 */
export function createSummaryPanels({ timeline, colors, people }, onSeek = null) {
  const { summary, segments } = timeline;
  if (!summary) return [];
  const usesMinutes = summary.speakers.some(({ seconds }) => Math.max(...Object.values(seconds)) >= 60);
  /** @param {number} seconds */
  const formatDuration = (seconds) => (usesMinutes ? formatTimestamp(seconds, 0) : `${seconds.toFixed(1)} s`);
  const personPanels = summary.speakers.map((person, index) => {
    const durations = createBarChart(person.seconds, colors, formatDuration);
    const panel = createPanel(`Time per emotion: ${people[index]}`, durations, createDimensionsLine(person));
    if (onSeek && person.moments.length) {
      const buttons = person.moments.map((moment) => createMomentButton(moment, colors, onSeek));
      panel.append(createElement("div", { className: "row muted" }, "Strongest", ...buttons));
    }
    return panel;
  });
  return [createOverallPanel(summary, segments, colors), ...personPanels];
}

/**
 * @param {Segment | null | undefined} segment
 * @param {Colors} colors
 */
export function createSegmentPanel(segment, colors) {
  if (!segment) {
    const hint = createElement("p", { className: "muted" }, "Click a segment, or use the arrow keys.");
    return createPanel("Segment", hint);
  }
  const timeRange = `${formatTimestamp(segment.start)} to ${formatTimestamp(segment.end)}`;
  return createPanel(
    `Segment ${timeRange}, ${segment.sources.join(" and ")}`,
    createHeadline(segment, colors),
    segment.text ? createElement("blockquote", { dir: "auto" }, segment.text) : "",
    createDimensionsLine(segment),
    segment.corrected ? createElement("h3", {}, "The model's scores") : "",
    createBarChart(segment.scores, colors, formatPercent),
  );
}
