// An interactive timeline with selection, zoom and keyboard control, synchronized with a media player.

/** @import { TimeRange, View } from "./types.d.ts" */
import { clamp, createButton, createElement } from "./dom.js";
import { formatPrediction, formatTimestamp } from "./format.js";
import { createLegend } from "./legend.js";
import { computeLayout, drawOverview, drawTimeline } from "./painter.js";

const MIN_SPAN_SECONDS = 2;
const SEEK_TOLERANCE_SECONDS = 0.005; // browsers round currentTime
const DRAG_THRESHOLD_PIXELS = 4;
const KEYBOARD_HELP =
  "Left and right: previous and next segment. D: next doubtful one. Plus and minus: zoom. " +
  "Space: play. Enter: play the segment.";

/**
 * @param {TimeRange} range
 * @param {number} time
 */
function containsTime(range, time) {
  return range.start <= time && time < range.end;
}

export class TimelineView {
  /** @type {View | null} */
  view = null;
  /** @type {number | null} */
  selectedIndex = null;
  /** Time at the left edge, in seconds. */
  start = 0;
  /** Visible duration in seconds. */
  span = 1;
  /** Playhead position in seconds. */
  time = 0;
  maxPeak = 1;
  canvas = createElement("canvas", { tabIndex: 0, role: "application", ariaLabel: `Timeline. ${KEYBOARD_HELP}` });

  /** Time at which playback pauses. */
  #stopTime = Infinity;
  #animationFrame = 0;
  #overview = createElement("canvas", { className: "overview", ariaHidden: "true" });
  #liveRegion = createElement("span", { className: "visually-hidden", ariaLive: "polite" });
  #legend = createElement("div", { className: "row grow muted" });
  #rangeLabel = createElement("span", { className: "muted range" });
  #doubtfulButton = createButton("Next doubtful", () => this.#selectNextDoubtful(), { className: "small", title: "D" });

  /**
   * @param {HTMLElement} root Container, whose children are replaced.
   * @param {HTMLMediaElement} player
   * @param {(index: number | null) => unknown} onSelect Receives the index of the selected segment.
   */
  constructor(root, player, onSelect) {
    this.player = player;
    this.onSelect = onSelect;
    const toolbar = createElement(
      "div",
      { className: "row tight" },
      this.#rangeLabel,
      this.#doubtfulButton,
      this.#createZoomButton("\u2212", "Zoom out", 2),
      this.#createZoomButton("+", "Zoom in", 0.5),
      this.#createZoomButton("Fit", "Fit the whole recording", Infinity),
    );
    const footer = createElement("div", { className: "row" }, this.#legend, toolbar);
    root.replaceChildren(this.canvas, this.#overview, footer, this.#liveRegion);
    this.#addPointerListeners();
    this.canvas.addEventListener("keydown", (event) => this.#handleKey(event));
    for (const type of ["play", "seeked", "timeupdate"]) player.addEventListener(type, () => this.#syncWithPlayer());
    new ResizeObserver(() => this.draw()).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  get duration() {
    return Math.max(this.view?.timeline.duration ?? 0, 0.1);
  }

  get segments() {
    return this.view?.timeline.segments ?? [];
  }

  /**
   * @param {View} view
   * @param {{ preserveState?: boolean }} [options] `preserveState` keeps the zoom and the selection.
   */
  show(view, { preserveState = false } = {}) {
    this.view = view;
    if (!preserveState) {
      this.start = this.time = 0;
      this.span = this.duration;
      this.selectedIndex = this.segments.length ? 0 : null;
      this.#stopTime = Infinity;
    }
    this.maxPeak = view.waveform.reduce((maximum, peak) => Math.max(maximum, peak), 1e-6);
    this.#legend.replaceChildren(...createLegend(view));
    this.#doubtfulButton.hidden = !this.segments.some((segment) => segment.doubtful);
    this.onSelect(this.selectedIndex);
    this.#setViewport(this.start);
  }

  draw() {
    if (!this.view) return;
    drawTimeline(this.canvas, this.view, this);
    drawOverview(this.#overview, this.view, this);
  }

  /**
   * Move the playhead, and select a segment.
   * @param {number} time
   * @param {number} [index] Segment index, or -1 for none. The default is the segment at `time`.
   */
  seek(time, index = this.#findSegmentIndex(time)) {
    this.selectedIndex = index < 0 ? null : index;
    this.#stopTime = Infinity;
    if (this.player.src) this.player.currentTime = time;
    const segment = this.segments[index];
    this.#liveRegion.textContent = segment ? `${formatTimestamp(segment.start)}: ${formatPrediction(segment)}` : "";
    this.onSelect(this.selectedIndex);
    this.#scrollToPlayhead(time);
  }

  /** @param {number} index Ignored if it is out of range. */
  selectSegment(index) {
    if (this.segments[index]) this.seek(this.segments[index].start, index);
  }

  playSelectedSegment() {
    if (this.selectedIndex === null || !this.player.readyState) return;
    this.selectSegment(this.selectedIndex);
    this.#stopTime = this.segments[this.selectedIndex].end;
    this.player.play();
  }

  /**
   * Select a segment, and zoom in if it is too narrow to see.
   * @param {TimeRange} range A segment, or a moment of the summary.
   */
  revealSegment(range) {
    const { start, end } = range;
    if (((end - start) / this.span) * this.canvas.clientWidth < 4) this.#setViewport(start - 20, 60);
    // Identity is tried first, because a voice segment and a face segment may have the same times.
    let index = this.segments.findIndex((segment) => segment === range);
    if (index < 0) index = this.segments.findIndex((segment) => segment.start === start && segment.end === end);
    this.selectSegment(index);
  }

  /**
   * @param {string} text
   * @param {string} title
   * @param {number} factor
   */
  #createZoomButton(text, title, factor) {
    return createButton(text, () => this.#zoom(factor), { className: "small", title, ariaLabel: title });
  }

  /** @param {number} start */
  #setViewport(start, span = this.span) {
    this.span = Math.min(Math.max(span, MIN_SPAN_SECONDS), this.duration);
    this.start = clamp(start, 0, this.duration - this.span);
    this.#overview.hidden = this.span >= this.duration;
    const rangeText = `${formatTimestamp(this.start, 0)} to ${formatTimestamp(this.start + this.span, 0)}`;
    this.#rangeLabel.textContent = this.#overview.hidden ? "" : rangeText;
    this.draw();
  }

  /** @param {number} factor Multiplies the visible duration. */
  #zoom(factor, anchorTime = clamp(this.time, this.start, this.start + this.span)) {
    const span = clamp(this.span * factor, MIN_SPAN_SECONDS, this.duration);
    this.#setViewport(anchorTime - ((anchorTime - this.start) * span) / this.span, span);
  }

  /** @param {number} time */
  #isVisible(time) {
    return this.start <= time && time <= this.start + this.span;
  }

  /** @param {number} time */
  #scrollToPlayhead(time) {
    this.time = time;
    this.#setViewport(this.#isVisible(time) ? this.start : time - this.span / 10);
  }

  /**
   * Return the index of the segment at `time`, preferring speech, or -1.
   * @param {number} time
   */
  #findSegmentIndex(time) {
    const index = this.segments.findLastIndex((segment) => containsTime(segment, time) && segment.sources.includes("voice"));
    return index >= 0 ? index : this.segments.findLastIndex((segment) => containsTime(segment, time));
  }

  #selectNextDoubtful() {
    const next = this.segments.find((segment, index) => segment.doubtful && index > (this.selectedIndex ?? -1));
    const segment = next ?? this.segments.find(({ doubtful }) => doubtful);
    if (segment) this.revealSegment(segment);
  }

  /**
   * Select the segment at the playhead. In a pause, select the segment that started last.
   * @param {number} time
   */
  #selectAtPlayhead(time) {
    if (this.selectedIndex !== null && containsTime(this.segments[this.selectedIndex], time)) return;
    let index = this.#findSegmentIndex(time);
    if (index < 0) index = this.segments.findLastIndex((segment) => segment.start <= time);
    if (index < 0 || index === this.selectedIndex) return;
    this.selectedIndex = index;
    this.onSelect(index);
  }

  #syncWithPlayer() {
    const { player } = this;
    cancelAnimationFrame(this.#animationFrame);
    if (!this.view || !player.readyState) return;
    if (player.currentTime >= this.#stopTime) {
      player.pause();
      player.currentTime = this.#stopTime - SEEK_TOLERANCE_SECONDS; // stay inside the selected segment
      this.#stopTime = Infinity;
    }
    const time = player.currentTime;
    if (Math.abs(time - this.time) > SEEK_TOLERANCE_SECONDS) {
      this.#selectAtPlayhead(time);
      // The viewport stays where it is if the user has scrolled away from the playhead.
      if (player.paused || this.#isVisible(this.time)) this.#scrollToPlayhead(time);
      else this.draw();
      this.time = time;
    }
    if (!player.paused) this.#animationFrame = requestAnimationFrame(() => this.#syncWithPlayer());
  }

  /**
   * Return the time and the track item under the pointer.
   * @param {MouseEvent} event
   */
  #hitTest({ offsetX, offsetY }) {
    const time = this.start + (offsetX / this.canvas.clientWidth) * this.span;
    const rows = this.view ? computeLayout(this.view).rows : [];
    const row = rows.find(({ top, bottom }) => top <= offsetY && offsetY < bottom);
    return { time, item: row?.track.items.find((item) => containsTime(item, time)) };
  }

  /** @param {MouseEvent} event */
  #formatTooltip(event) {
    const { item } = this.#hitTest(event);
    if (!item) return "";
    const heading = `${formatPrediction(item)}, ${formatTimestamp(item.start)} to ${formatTimestamp(item.end)}`;
    const { text } = this.segments[item.index];
    return text ? `${heading}\n${text}` : heading;
  }

  #addPointerListeners() {
    const { canvas } = this;
    const overview = this.#overview;
    /** @type {{ originX: number, originStart: number, hasMoved: boolean } | null} */
    let drag = null;
    canvas.onpointerdown = (event) => {
      drag = event.button ? null : { originX: event.offsetX, originStart: this.start, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      canvas.title = this.#formatTooltip(event);
      if (!drag) return;
      const distance = event.offsetX - drag.originX;
      drag.hasMoved ||= Math.abs(distance) > DRAG_THRESHOLD_PIXELS;
      if (drag.hasMoved) this.#setViewport(drag.originStart - (distance / canvas.clientWidth) * this.span);
    };
    canvas.onpointerup = (event) => {
      const { time, item } = this.#hitTest(event);
      if (drag && !drag.hasMoved) this.seek(time, item?.index);
      drag = null;
    };
    canvas.onpointercancel = () => (drag = null);
    canvas.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    overview.onpointerdown = overview.onpointermove = (event) => {
      if (!event.buttons) return;
      overview.setPointerCapture(event.pointerId);
      this.#setViewport((event.offsetX / overview.clientWidth) * this.duration - this.span / 2);
    };
  }

  /** @param {WheelEvent} event */
  #handleWheel(event) {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      this.#zoom(Math.exp(event.deltaY / 200), this.#hitTest(event).time);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      event.preventDefault();
      this.#setViewport(this.start + (event.deltaX / 800) * this.span);
    }
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const { segments, selectedIndex, time, player } = this;
    const nextIndex = selectedIndex === null ? segments.findIndex(({ start }) => start >= time) : selectedIndex + 1;
    const previousIndex = selectedIndex === null ? segments.findLastIndex(({ start }) => start < time) : selectedIndex - 1;
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ArrowRight: () => this.selectSegment(nextIndex),
      ArrowLeft: () => this.selectSegment(previousIndex),
      Home: () => this.selectSegment(0),
      End: () => this.selectSegment(segments.length - 1),
      Enter: () => this.playSelectedSegment(),
      d: () => this.#selectNextDoubtful(),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      " ": () => player.readyState && (player.paused ? player.play() : player.pause()),
    };
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }
}
