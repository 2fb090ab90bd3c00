// Formatting of times, numbers and labels for display.

/** @import { Label } from "./types.d.ts" */

export const CORRECTED_MARK = "\u2713";

/**
 * Format `seconds` as `m:ss.f`, or as `h:mm:ss.f` from one hour.
 * @param {number} seconds
 * @param {number} [decimals]
 */
export function formatTimestamp(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const secondsText = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${secondsText}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${secondsText}`;
}

/** @param {number} fraction */
export function formatPercent(fraction) {
  return `${Math.round(100 * fraction)}%`;
}

const SIGNED_FORMAT = new Intl.NumberFormat("en", {
  signDisplay: "exceptZero",
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});

/** @param {number} value */
export function formatSigned(value) {
  return SIGNED_FORMAT.format(value);
}

/**
 * Return the emotion, followed by a check mark if it is corrected or by "?" if it is doubtful.
 * @param {Label} label
 */
export function formatEmotion({ emotion, doubtful, corrected }) {
  if (corrected) return `${emotion} ${CORRECTED_MARK}`;
  return doubtful ? `${emotion}?` : emotion;
}

/**
 * Return the emotion and its confidence, such as "neutral? 45%". A corrected label has no confidence.
 * @param {Label} label
 */
export function formatPrediction(label) {
  return label.corrected ? formatEmotion(label) : `${formatEmotion(label)} ${formatPercent(label.confidence)}`;
}
