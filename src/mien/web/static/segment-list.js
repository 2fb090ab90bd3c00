// The list of a recording's segments, with their text, a filter, and navigation among the matches.

/** @import { Colors, Segment, View } from "../timeline/types.d.ts" */
import { createButton, createElement, createSwatch } from "../timeline/dom.js";
import { formatPrediction, formatTimestamp } from "../timeline/format.js";
import { getButton, getElement, getSelect } from "./elements.js";

const EMOTION_PREFIX = "emotion:";

/**
 * @param {Segment} segment
 * @param {string} filter Empty, "doubtful", "corrected", or `EMOTION_PREFIX` and a label.
 */
function matchesFilter(segment, filter) {
  if (filter === "doubtful" || filter === "corrected") return Boolean(segment[filter]);
  return !filter || filter === EMOTION_PREFIX + segment.emotion;
}

/** @param {Segment} segment */
function formatSpeaker({ speaker, sources, face }) {
  if (speaker === null) return sources.includes("voice") ? "" : `face ${face}`;
  return /^\d+$/.test(speaker) ? `speaker ${speaker}` : speaker;
}

export class SegmentList {
  /** @type {Segment[]} */
  #segments = [];
  /** @type {Colors} */
  #colors = {};
  /** The button of each matching segment, by its index. @type {Map<number, HTMLButtonElement>} */
  #buttons = new Map();
  /** @type {number | null} */
  #selectedIndex = null;
  #list = getElement("segment-list");
  #filter = getSelect("segment-filter");
  #onChoose;

  /** @param {(segment: Segment) => unknown} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    this.#filter.onchange = () => this.#render();
    getButton("previous-segment").onclick = () => this.chooseAdjacent(-1);
    getButton("next-segment").onclick = () => this.chooseAdjacent(1);
  }

  /**
   * Show the segments of `view`. The filter is kept if the view has its label.
   * @param {View} view
   */
  showView({ timeline, colors }) {
    this.#segments = timeline.segments;
    this.#colors = colors;
    const previousFilter = this.#filter.value;
    const labelFilters = Object.keys(colors).map((label) => [label, EMOTION_PREFIX + label]);
    const filters = [["All", ""], ...labelFilters, ["Doubtful", "doubtful"], ["Corrected", "corrected"]];
    const options = filters.map(([title, filter]) => {
      const count = this.#segments.filter((segment) => matchesFilter(segment, filter)).length;
      return new Option(`${title} (${count})`, filter, false, filter === previousFilter);
    });
    this.#filter.replaceChildren(...options);
    this.#render();
  }

  /** @param {number | null} index */
  showSelection(index) {
    this.#buttons.get(this.#selectedIndex ?? -1)?.removeAttribute("aria-current");
    this.#selectedIndex = index;
    const button = this.#buttons.get(index ?? -1);
    if (!button) return;
    button.ariaCurrent = "true";
    // scrollIntoView would also scroll the page.
    const list = this.#list;
    const top = button.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (top < 0 || top + button.offsetHeight > list.clientHeight) list.scrollTop += top - list.clientHeight / 3;
  }

  /**
   * Choose the next or the previous matching segment, wrapping around at the ends.
   * @param {1 | -1} direction
   */
  chooseAdjacent(direction) {
    const indices = [...this.#buttons.keys()];
    if (direction < 0) indices.reverse();
    const selectedIndex = this.#selectedIndex;
    const index = indices.find((other) => selectedIndex !== null && direction * (other - selectedIndex) > 0) ?? indices[0];
    if (index !== undefined) this.#onChoose(this.#segments[index]);
  }

  #render() {
    const hadFocus = this.#list.contains(document.activeElement);
    const { scrollTop } = this.#list;
    this.#buttons.clear();
    const items = document.createDocumentFragment();
    this.#segments.forEach((segment, index) => {
      if (!matchesFilter(segment, this.#filter.value)) return;
      const button = this.#createSegmentButton(segment);
      this.#buttons.set(index, button);
      items.append(createElement("li", {}, button));
    });
    this.#list.replaceChildren(items);
    this.#list.scrollTop = scrollTop;
    getButton("previous-segment").disabled = getButton("next-segment").disabled = !this.#buttons.size;
    this.showSelection(this.#selectedIndex);
    if (hadFocus) (this.#buttons.get(this.#selectedIndex ?? -1) ?? this.#list).focus({ preventScroll: true });
  }

  /** @param {Segment} segment */
  #createSegmentButton(segment) {
    const cells = [
      createElement("span", { className: "muted" }, formatTimestamp(segment.start)),
      createElement("span", { className: "chip" }, createSwatch(this.#colors[segment.emotion]), formatPrediction(segment)),
      createElement("span", { className: "muted" }, formatSpeaker(segment)),
      createElement("span", { dir: "auto" }, segment.text ?? ""),
    ];
    // Previous and Next give keyboard access, without one tab stop per segment.
    return createButton(cells, () => this.#onChoose(segment), { tabIndex: -1 });
  }
}
