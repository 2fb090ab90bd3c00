// The section of an HTML report that shows one recording.

/** @import { Segment, View } from "./types.d.ts" */
import { createButton, createElement, createNotice, createSwatch, queryElement } from "./dom.js";
import { formatEmotion, formatTimestamp } from "./format.js";
import { createSegmentPanel, createSummaryPanels } from "./panels.js";
import { loadMedia, unloadMedia } from "./player.js";
import { TimelineView } from "./timeline.js";

export class RecordingSection {
  root = queryElement("#recording", HTMLElement);
  heading = queryElement("h2", HTMLElement, this.root);
  #player = queryElement("video", HTMLVideoElement, this.root);
  #notices = queryElement("#notices", HTMLElement);
  #timeline = new TimelineView(queryElement(".timeline", HTMLElement), this.#player, (index) => this.#showSegment(index));
  #segmentPanel = createSegmentPanel(null, {});

  constructor() {
    const fileInput = queryElement("input", HTMLInputElement, this.root);
    fileInput.onchange = () => {
      const file = fileInput.files?.[0];
      if (file) loadMedia(this.#player, file, (message) => this.#notices.append(createNotice(message)));
      fileInput.value = "";
    };
  }

  /** @param {View | { file: string, error: string }} result */
  show(result) {
    this.root.hidden = false;
    for (const element of this.root.querySelectorAll("[data-requires-timeline]")) {
      element.toggleAttribute("hidden", "error" in result);
    }
    if ("error" in result) {
      this.heading.textContent = result.file;
      this.#notices.replaceChildren(createNotice(result.error, "error"));
    } else {
      this.#showView(result);
    }
  }

  hide() {
    this.root.hidden = true;
    unloadMedia(this.#player);
  }

  /** @param {View} view */
  #showView(view) {
    const { file, warnings, segments } = view.timeline;
    this.heading.textContent = file;
    queryElement("#caption", HTMLElement).textContent = view.caption;
    const messages = segments.length ? warnings : [...warnings, "No speech or face was found."];
    this.#notices.replaceChildren(...messages.map((message) => createNotice(message)));
    const summaryPanels = createSummaryPanels(view, (moment) => this.#timeline.revealSegment(moment));
    const panels = segments.length ? [this.#segmentPanel, ...summaryPanels] : [];
    queryElement(".panels", HTMLElement).replaceChildren(...panels);
    const lines = segments.filter((segment) => segment.text).map((segment) => this.#createTranscriptLine(segment, view));
    queryElement(".transcript", HTMLElement).replaceChildren(...lines);
    this.#timeline.show(view);
  }

  /**
   * @param {Segment} segment
   * @param {View} view
   */
  #createTranscriptLine(segment, { colors, people, timeline }) {
    const personIndex = timeline.summary?.speakers.findIndex(({ speaker }) => speaker === segment.speaker) ?? -1;
    const details = [formatTimestamp(segment.start, 0), segment.speaker && people[personIndex], formatEmotion(segment)];
    const content = [
      createSwatch(colors[segment.emotion]),
      createElement("span", { className: "muted" }, details.filter(Boolean).join(" \u00b7 ")),
      createElement("span", { className: "grow", dir: "auto" }, segment.text ?? ""),
    ];
    return createElement("li", {}, createButton(content, () => this.#timeline.revealSegment(segment)));
  }

  /** @param {number | null} index */
  #showSegment(index) {
    const { segments, view } = this.#timeline;
    const panel = createSegmentPanel(index === null ? null : segments[index], view?.colors ?? {});
    this.#segmentPanel.replaceWith(panel);
    this.#segmentPanel = panel;
  }
}
