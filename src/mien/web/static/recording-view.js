// The view of one stored recording. The server stores each edit, and responds with the new view model.

/** @import { BaselinePanel } from "./baselines.js" */
/** @import { EditAction } from "./editor.js" */
/** @import { OptionsForm } from "./options.js" */
/** @import { FormFields, NewBaseline, ServerDescription, StoredView } from "./types.d.ts" */
import { createNotice, queryElement } from "../timeline/dom.js";
import { createSegmentPanel, createSummaryPanels } from "../timeline/panels.js";
import { TimelineView } from "../timeline/timeline.js";
import { getRecordingPath, postWithProgress, requestJson, sendRequest } from "./api.js";
import { buildBaselineFields } from "./baselines.js";
import { DownloadMenu, downloadExport, downloadManifest } from "./downloads.js";
import { Editor } from "./editor.js";
import { addFileListener, formatCount, getButton, getElement, getInput } from "./elements.js";
import { attachedFiles, unsavedLiveFiles } from "./local-files.js";
import { Playback } from "./playback.js";
import { SegmentList } from "./segment-list.js";
import { getErrorMessage, runTask, showError } from "./status.js";

export class RecordingView {
  /** The open recording. @type {StoredView | null} */
  view = null;
  /** The number of changes that the server has not confirmed. */
  pendingChangeCount = 0;
  /** Resolves after the last change. Changes are sent one at a time, so that their order is kept. */
  #lastChange = Promise.resolve();
  /** The ID of the recording that is open or loading. @type {string | null} */
  #requestedId = null;
  #player = queryElement("#player", HTMLVideoElement);
  #playback = new Playback(this.#player);
  #timeline = new TimelineView(getElement("timeline"), this.#player, (index) => this.#showSelection(index));
  #editor = new Editor((action, value) => this.#editSelectedSegment(action, value));
  #segmentList = new SegmentList((segment) => this.#timeline.revealSegment(segment));
  #downloadMenu = new DownloadMenu((format) => this.#download(format));
  #server;
  #options;
  #baselines;

  /**
   * @param {ServerDescription} server
   * @param {OptionsForm} options
   * @param {BaselinePanel} baselines
   */
  constructor(server, options, baselines) {
    this.#server = server;
    this.#options = options;
    this.#baselines = baselines;
    getButton("play-segment").onclick = () => this.#timeline.playSelectedSegment();
    getButton("use-as-baseline").onclick = () => this.#useSelectionAsBaseline();
    getButton("undo").onclick = () => this.#undoEdit();
    getButton("reanalyze").onclick = () => this.#reanalyze([]);
    getButton("manifest").onclick = () => this.#lastChange.then(downloadManifest);
    getButton("delete").onclick = () => this.#deleteRecording();
    getInput("is-reviewed").onchange = () => this.#saveChange("PUT", "/state", { is_reviewed: getInput("is-reviewed").checked });
    getButton("attach").onclick = () => getInput("attachment-file").click();
    addFileListener("attachment-file", ([file]) => this.attachFile(file));
    getElement("recording").addEventListener("keydown", (event) => this.#handleKey(event));
    // During playback the selection moves, so typed text would apply to another segment.
    for (const id of ["custom-label", "speaker-name"]) getInput(id).onfocus = () => this.#player.pause();
  }

  /** @param {string} id */
  async openRecording(id) {
    this.#requestedId = id;
    await this.#lastChange;
    /** @type {StoredView} */
    const view = await requestJson("GET", getRecordingPath(id));
    if (id !== this.#requestedId) return;
    getElement("recording").hidden = false;
    this.#playback.loadRecording(view);
    this.#options.setOptions(view.options);
    this.#options.setTurnFile(view.turn_file_name);
    this.#showView(view, { preserveState: false });
    this.#timeline.canvas.focus({ preventScroll: true });
  }

  closeRecording() {
    this.view = this.#requestedId = null;
    this.#playback.unloadRecording();
    getElement("recording").hidden = true;
  }

  /**
   * Use `file` as the audio of the open recording.
   * @param {File} file
   */
  attachFile(file) {
    const { view } = this;
    if (!view) return;
    runTask(async (task) => {
      /** @type {StoredView} */
      const { id } = await postWithProgress(getRecordingPath(view.id, "/attachment"), [["file", file]], task);
      attachedFiles.set(id, file);
      if (this.view?.id !== view.id) return;
      history.replaceState(null, "", `#recording/${id}`);
      await this.openRecording(id);
    });
  }

  /**
   * @param {StoredView} view
   * @param {{ preserveState: boolean }} options Whether to keep the zoom and the selection.
   */
  #showView(view, { preserveState }) {
    this.view = view;
    const { file, segments, warnings, model } = view.timeline;
    const notices = [...warnings];
    if (!segments.length) notices.push("No speech or face was found in this recording.");
    if (view.unmatched_label_count) {
      const count = formatCount(view.unmatched_label_count, "label");
      notices.push(`No segment matches ${count} of yours. Analysing with the earlier options restores them.`);
    }
    getElement("warnings").replaceChildren(...notices.map((text) => createNotice(text)));
    getElement("name").textContent = file;
    document.title = `${file} - mien`;
    const baselineCount = view.baselines.length ? ` \u00b7 ${formatCount(view.baselines.length, "baseline")}` : "";
    getElement("caption").textContent = view.caption + baselineCount;
    getInput("is-reviewed").checked = view.is_reviewed;
    getElement("inspector").hidden = getElement("segments").hidden = !segments.length;
    getButton("use-as-baseline").hidden = this.#server.models.find(({ name }) => name === model)?.takes_baseline === false;
    getElement("summary").replaceChildren(...createSummaryPanels(view, (moment) => this.#timeline.revealSegment(moment)));
    this.#showFormats(view);
    this.#baselines.showStored(
      view.baselines,
      (baseline) => this.#reanalyze([baseline]),
      (index) => this.#removeBaseline(index),
    );
    this.#editor.showView(view);
    this.#segmentList.showView(view);
    this.#timeline.show(view, { preserveState });
  }

  /** @param {StoredView} view */
  #showFormats(view) {
    const formats = this.#server.formats.filter((format) => format !== "mp4" || view.has_video);
    const file = attachedFiles.get(view.id);
    this.#downloadMenu.setFormats(file && unsavedLiveFiles.has(file) ? ["recording", ...formats] : formats);
  }

  /** @param {number | null} index */
  #showSelection(index) {
    if (!this.view) return;
    const segment = index === null ? null : this.view.timeline.segments[index];
    getElement("segment").replaceChildren(createSegmentPanel(segment, this.view.colors));
    this.#editor.showSelection(this.view, index);
    this.#segmentList.showSelection(index);
  }

  /**
   * Show the server's response to a change, unless another recording has been opened since.
   * @param {StoredView} view
   */
  #showUpdatedView(view) {
    if (view.id !== this.view?.id) return;
    const hadFocus = getElement("recording").contains(document.activeElement);
    this.#showView(view, { preserveState: view.timeline.segments.length === this.view.timeline.segments.length });
    // The focused control may have been disabled or replaced.
    const { activeElement } = document;
    const hasLostFocus = activeElement === document.body || activeElement?.matches(":disabled");
    if (hadFocus && hasLostFocus) this.#timeline.canvas.focus({ preventScroll: true });
  }

  /**
   * Queue a request that changes the open recording.
   * @param {string} method
   * @param {string} resource
   * @param {unknown} [json]
   */
  #saveChange(method, resource, json) {
    if (!this.view) return;
    const path = getRecordingPath(this.view.id, resource);
    showError("");
    this.pendingChangeCount++;
    this.#lastChange = this.#lastChange.then(async () => {
      try {
        this.#showUpdatedView(await requestJson(method, path, json));
      } catch (error) {
        showError(`The change was not saved: ${getErrorMessage(error)}`);
        getInput("is-reviewed").checked = Boolean(this.view?.is_reviewed);
      } finally {
        this.pendingChangeCount--;
      }
    });
  }

  #getSelectedSegment() {
    return this.view?.timeline.segments[this.#timeline.selectedIndex ?? -1];
  }

  /**
   * @param {EditAction} action
   * @param {string} value
   */
  #editSelectedSegment(action, value) {
    const segment = this.#getSelectedSegment();
    if (!segment) return;
    const { start, end } = segment;
    this.#saveChange("POST", "/edits", { action, value, start, end, index: this.#timeline.selectedIndex });
  }

  #undoEdit() {
    this.#saveChange("POST", "/undo");
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (event.altKey || (event.target instanceof Element && event.target.matches("input[type=text], select"))) return;
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== "z") return;
      this.#undoEdit();
    } else if (event.key === "n" || event.key === "p") {
      this.#segmentList.chooseAdjacent(event.key === "n" ? 1 : -1);
    } else if (!this.#editor.handleKey(event.key)) {
      return;
    }
    event.preventDefault();
  }

  async #useSelectionAsBaseline() {
    const index = this.#timeline.selectedIndex ?? -1;
    await this.#lastChange; // a pending edit may rename the speaker
    const segment = this.view?.timeline.segments[index];
    if (segment) this.#reanalyze([{ speaker: segment.speaker ?? "", range: `${segment.start}-${segment.end}` }]);
  }

  /** @param {number} index */
  async #removeBaseline(index) {
    this.#saveChange("DELETE", `/baselines/${index}`);
    const id = this.view?.id;
    await this.#lastChange;
    if (id && id === this.view?.id && (attachedFiles.has(id) || this.view.is_in_directory)) this.#reanalyze([]);
  }

  /** @param {NewBaseline[]} newBaselines They are stored only if the analysis succeeds. */
  #reanalyze(newBaselines) {
    const { view } = this;
    if (!view) return;
    /** @type {FormFields} */
    const fields = [
      ["file", attachedFiles.get(view.id) ?? ""],
      ...this.#options.getFields(),
      ...buildBaselineFields(newBaselines, view.baselines),
    ];
    runTask(async ({ signal, reportProgress }) => {
      reportProgress(`Analysing ${view.timeline.file}`);
      await this.#lastChange;
      const updatedView = await postWithProgress(getRecordingPath(view.id, "/analysis"), fields, {
        signal,
        reportProgress: (step, fraction) => reportProgress(`${step} ${view.timeline.file}`, fraction),
      });
      this.#showUpdatedView(updatedView);
    });
  }

  /** @param {string} format */
  async #download(format) {
    const id = this.view?.id;
    await this.#lastChange;
    if (id) await downloadExport(id, format);
  }

  #deleteRecording() {
    const { view } = this;
    if (!view || !confirm(`Delete the timeline and the corrections of ${view.timeline.file}? The audio file is kept.`)) return;
    runTask(async () => {
      await this.#lastChange;
      await sendRequest("DELETE", getRecordingPath(view.id));
      const file = attachedFiles.get(view.id);
      if (file) unsavedLiveFiles.delete(file);
      attachedFiles.delete(view.id);
      location.replace("#recordings");
    });
  }
}
