// Canvas rendering of the view model that `build_view` in formats/html.py returns.

/** @import { Timeline, Track, TrackItem, View } from "./types.d.ts" */
import { CORRECTED_MARK, formatEmotion, formatPrediction, formatTimestamp } from "./format.js";
import { Surface } from "./surface.js";

/**
 * @typedef {Pick<View, "tracks" | "colors" | "waveform" | "waveformStart">
 *   & { timeline: Pick<Timeline, "duration" | "segments"> }} DrawableView
 */

const WAVEFORM_HEIGHT = 88;
const TRACK_TITLE_HEIGHT = 24;
const ITEM_HEIGHT = 32;
const CURVES_HEIGHT = 52;
const AXIS_HEIGHT = 24;
const TICK_INTERVALS = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 28800];

/** @param {Track} track */
function hasCurves(track) {
  return track.items.some((item) => item.arousal != null || item.valence != null);
}

/**
 * Compute the vertical extent of each track, and the canvas height, in CSS pixels.
 * @param {DrawableView} view
 */
export function computeLayout(view) {
  let bottom = view.waveform.length ? WAVEFORM_HEIGHT : 0;
  const rows = view.tracks.map((track) => {
    const top = bottom;
    bottom += TRACK_TITLE_HEIGHT + ITEM_HEIGHT + (hasCurves(track) ? CURVES_HEIGHT : 0);
    return { track, top, bottom };
  });
  return { rows, height: bottom + AXIS_HEIGHT };
}

/**
 * Return black or white, whichever contrasts more with `background`.
 * @param {string} background Six-digit hex color.
 */
function chooseTextColor(background) {
  const [red, green, blue] = [1, 3, 5].map((offset) => (parseInt(background.slice(offset, offset + 2), 16) / 255) ** 2.2);
  const luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  return luminance > 0.18 ? "#000" : "#fff";
}

/**
 * @param {Surface} surface
 * @param {DrawableView} view
 * @param {number} maxPeak
 */
function drawWaveform(surface, { waveform, waveformStart = 0, timeline, colors }, maxPeak) {
  const speech = surface.filterVisible(timeline.segments).filter((segment) => segment.sources.includes("voice"));
  const peaksPerSecond = waveform.length / (timeline.duration - waveformStart);
  const barSeconds = (3 * surface.span) / surface.width;
  const peaksPerBar = Math.max(1, Math.round(barSeconds * peaksPerSecond));
  surface.fillRectangle(surface.theme.surface, [0, 0, surface.width, WAVEFORM_HEIGHT], { radius: 8 });
  let segmentIndex = 0;
  // Bars start at multiples of barSeconds, so that they do not flicker during scrolling.
  for (let bar = Math.floor(surface.start / barSeconds); bar * barSeconds < surface.start + surface.span; bar++) {
    const time = bar * barSeconds;
    const firstIndex = Math.floor((time - waveformStart) * peaksPerSecond);
    if (!(firstIndex >= 0 && firstIndex < waveform.length)) continue;
    const peaks = waveform.slice(firstIndex, firstIndex + peaksPerBar);
    const peak = Math.max(...peaks);
    const halfHeight = Math.max(0.5, (peak / maxPeak) ** 0.7 * (WAVEFORM_HEIGHT / 2 - 6));
    const peakTime = waveformStart + (firstIndex + peaks.indexOf(peak) + 0.5) / peaksPerSecond;
    while (speech[segmentIndex]?.end <= peakTime) segmentIndex++;
    const segment = speech[segmentIndex]?.start <= peakTime ? speech[segmentIndex] : null;
    surface.fillRectangle(
      segment ? colors[segment.emotion] : surface.theme.muted,
      [surface.timeToX(time), WAVEFORM_HEIGHT / 2 - halfHeight, 2, 2 * halfHeight],
      { alpha: segment && !segment.doubtful ? 1 : 0.5, radius: 1 },
    );
  }
}

/**
 * Return the longest form of the item's label that fits `width`, or else only its mark.
 * @param {Surface} surface
 * @param {TrackItem} item
 * @param {number} width
 */
function fitLabel(surface, item, width) {
  const abbreviations = [3, 2].map((length) => formatEmotion({ ...item, emotion: item.emotion.slice(0, length) }));
  const candidates = [formatPrediction(item), formatEmotion(item), ...abbreviations];
  const text = candidates.find((candidate) => surface.measureWidth(candidate) + 8 < width);
  if (text) return text;
  if (item.corrected) return CORRECTED_MARK;
  return item.doubtful ? "?" : "";
}

/**
 * @param {Surface} surface
 * @param {TrackItem} item
 * @param {{ color: string, top: number, isSelected: boolean }} options
 */
function drawItem(surface, item, { color, top, isSelected }) {
  const left = Math.max(0, surface.timeToX(item.start));
  const fullWidth = Math.min(surface.width, surface.timeToX(item.end)) - left;
  const width = fullWidth > 5 ? fullWidth - 1 : Math.max(fullWidth, 1);
  const fillOptions = { alpha: item.doubtful ? 0.3 : 1, radius: fullWidth > 8 ? 5 : 0 };
  surface.fillRectangle(color, [left, top, width, ITEM_HEIGHT], fillOptions);
  if (fullWidth > 12) {
    if (item.doubtful) surface.strokeRectangle(color, [left + 0.5, top + 0.5, width - 1, ITEM_HEIGHT - 1], 1, [3, 3]);
    const textColor = item.doubtful ? surface.theme.text : chooseTextColor(color);
    surface.drawText(fitLabel(surface, item, fullWidth), textColor, left + 5, top + ITEM_HEIGHT / 2 + 1);
  }
  if (isSelected) surface.strokeRectangle(surface.theme.text, [left - 1, top - 1, width + 2, ITEM_HEIGHT + 2], 2);
}

/**
 * Draw arousal and valence from -1 to 1. A curve is constant within an item, and linear between items.
 * @param {Surface} surface
 * @param {TrackItem[]} items
 * @param {number} top
 */
function drawCurves(surface, items, top) {
  const { theme } = surface;
  const zeroY = top + CURVES_HEIGHT / 2 + 2;
  const amplitude = CURVES_HEIGHT / 2 - 4;
  surface.fillRectangle(theme.surface, [0, top + 4, surface.width, CURVES_HEIGHT - 4], { radius: 5 });
  surface.fillRectangle(theme.border, [0, zeroY - 0.5, surface.width, 1]);
  // One more item on each side continues the curves to the edges.
  const firstIndex = items.findLastIndex((item) => item.end <= surface.start);
  const lastIndex = items.findIndex((item) => item.start >= surface.start + surface.span);
  const drawnItems = items.slice(Math.max(0, firstIndex), lastIndex < 0 ? items.length : lastIndex + 1);
  for (const dimension of /** @type {const} */ (["arousal", "valence"])) {
    const path = new Path2D();
    for (const item of drawnItems) {
      const value = item[dimension];
      if (value == null) continue;
      path.lineTo(surface.timeToX(item.start), zeroY - value * amplitude);
      path.lineTo(surface.timeToX(item.end), zeroY - value * amplitude);
    }
    if (dimension === "arousal") surface.strokePath(theme.text, path, 1.5, []);
    else surface.strokePath(theme.accent, path, 1.5, [4, 3]);
  }
}

/** @param {Surface} surface */
function drawAxis(surface) {
  const interval = TICK_INTERVALS.find((seconds) => (seconds / surface.span) * surface.width > 72) ?? 86400;
  const top = surface.height - AXIS_HEIGHT;
  const firstTime = Math.ceil(Math.max(0, surface.start) / interval) * interval;
  for (let time = firstTime; time <= surface.start + surface.span; time += interval) {
    const text = formatTimestamp(time, interval < 1 ? 1 : 0);
    const left = surface.timeToX(time);
    surface.fillRectangle(surface.theme.border, [left, top + 4, 1, AXIS_HEIGHT - 8]);
    if (left + surface.measureWidth(text) + 5 < surface.width) {
      surface.drawText(text, surface.theme.muted, left + 5, top + AXIS_HEIGHT / 2 + 2);
    }
  }
}

/**
 * Draw the waveform, the tracks and the time axis.
 * @param {HTMLCanvasElement} canvas
 * @param {DrawableView} view
 * @param {object} state
 * @param {number} state.start Time at the left edge, in seconds.
 * @param {number} state.span Visible duration in seconds.
 * @param {number} state.maxPeak Waveform value that is drawn at full height.
 * @param {number | null} [state.time] Playhead position in seconds.
 * @param {number | null} [state.selectedIndex] Index of the highlighted segment.
 */
export function drawTimeline(canvas, view, { start, span, maxPeak, time = null, selectedIndex = null }) {
  if (!canvas.clientWidth) return;
  const { rows, height } = computeLayout(view);
  const surface = new Surface(canvas, height, start, span);
  if (view.waveform.length) drawWaveform(surface, view, maxPeak);
  for (const row of rows) {
    const top = row.top + TRACK_TITLE_HEIGHT;
    surface.drawText(row.track.name, surface.theme.muted, 2, top - 9);
    surface.fillRectangle(surface.theme.surface, [0, top, surface.width, ITEM_HEIGHT], { radius: 5 });
    for (const item of surface.filterVisible(row.track.items)) {
      drawItem(surface, item, { color: view.colors[item.emotion], top, isSelected: item.index === selectedIndex });
    }
    if (hasCurves(row.track)) drawCurves(surface, row.track.items, top + ITEM_HEIGHT);
  }
  drawAxis(surface);
  if (time !== null) surface.fillRectangle(surface.theme.text, [surface.timeToX(time) - 0.75, 0, 1.5, height - AXIS_HEIGHT]);
}

/**
 * Draw the whole recording as a strip, with an outline around the visible time range.
 * @param {HTMLCanvasElement} canvas
 * @param {DrawableView} view
 * @param {{ start: number, span: number }} viewport
 */
export function drawOverview(canvas, view, viewport) {
  if (!canvas.clientWidth) return;
  const surface = new Surface(canvas, 22, 0, view.timeline.duration);
  surface.fillRectangle(surface.theme.surface, [0, 4, surface.width, 14]);
  for (const { start, end, emotion, doubtful } of view.timeline.segments) {
    const alpha = doubtful ? 0.3 : 0.9;
    surface.fillRectangle(view.colors[emotion], [surface.timeToX(start), 4, surface.timeToX(end - start), 14], { alpha });
  }
  const width = Math.max(4, surface.timeToX(viewport.span) - 2);
  surface.strokeRectangle(surface.theme.text, [surface.timeToX(viewport.start) + 1, 1, width, 20], 2);
}
