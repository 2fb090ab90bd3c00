// The legend of a timeline's colors, marks and curves.

/** @import { View } from "./types.d.ts" */
import { createElement, createSwatch } from "./dom.js";
import { CORRECTED_MARK } from "./format.js";

/**
 * @param {Node | string} symbol
 * @param {string} text
 */
export function createChip(symbol, text) {
  return createElement("span", { className: "chip" }, symbol, text);
}

/** @param {Pick<View, "tracks" | "colors">} view */
export function createLegend({ tracks, colors }) {
  const items = tracks.flatMap((track) => track.items);
  const labels = [...new Set(items.map((item) => item.emotion))].sort();
  const chips = labels.map((label) => createChip(createSwatch(colors[label]), label));
  if (items.some((item) => item.doubtful)) {
    chips.push(createChip(createElement("i", { className: "swatch doubtful" }), "? doubtful"));
  }
  if (items.some((item) => item.corrected)) chips.push(createChip(CORRECTED_MARK, " corrected"));
  for (const dimension of /** @type {const} */ (["arousal", "valence"])) {
    if (items.some((item) => item[dimension] != null)) {
      chips.push(createChip(createElement("i", { className: `curve ${dimension}` }), dimension));
    }
  }
  return chips;
}
