// The entry point: creates the views, and selects one by the address's fragment.

/** @import { AnalysisOptions, FormFields, ServerDescription } from "./types.d.ts" */
import { requestJson } from "./api.js";
import { BaselinePanel, buildBaselineFields } from "./baselines.js";
import { addFileListener, formatCount, getButton, getElement, getInput } from "./elements.js";
import { LiveView } from "./live-view.js";
import { unsavedLiveFiles } from "./local-files.js";
import { OptionsForm } from "./options.js";
import { RecordingList } from "./recording-list.js";
import { RecordingView } from "./recording-view.js";
import { signIn } from "./sign-in.js";
import { reportErrors, showError } from "./status.js";
import { UploadQueue } from "./upload-queue.js";

const RECORDING_FRAGMENT = "#recording/";

/** @param {(files: File[]) => unknown} onFiles Receives the files that are dropped on the page or chosen. */
function addFileSources(onFiles) {
  for (const button of document.querySelectorAll(".choose")) button.addEventListener("click", () => getInput("file").click());
  addFileListener("file", onFiles);
  /** @param {DragEvent} event */
  const handleDrag = (event) => {
    const { dataTransfer } = event;
    if (!dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type !== "drop") return;
    if ([...dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      showError("Drop the files of a directory, or run mien serve DIRECTORY.");
    } else {
      onFiles([...dataTransfer.files]);
    }
  };
  addEventListener("dragover", handleDrag);
  addEventListener("dragleave", handleDrag);
  addEventListener("drop", handleDrag);
}

class Application {
  #baselines = new BaselinePanel();
  /** The options for new recordings, saved while the form shows those of a stored one. @type {AnalysisOptions | null} */
  #savedOptions = null;
  #options;
  #list;
  #uploads;
  #recording;
  #live;

  /** @param {ServerDescription} server */
  constructor(server) {
    this.#options = new OptionsForm(server.models);
    this.#list = new RecordingList(() => this.#options.getOptions());
    this.#uploads = new UploadQueue(this.#list, server.limits.upload_bytes);
    this.#recording = new RecordingView(server, this.#options, this.#baselines);
    this.#live = new LiveView(this.#options, this.#baselines, (file, fields) => this.#uploadAndOpen([file], fields));
    const hours = Number((server.limits.seconds / 3600).toPrecision(2));
    getElement("limits").textContent = `up to ${server.limits.upload_bytes / 1e6} MB and ${formatCount(hours, "hour")} each`;
    getElement("camera-option").hidden = !server.models.some((model) => model.sources.includes("face"));
  }

  async start() {
    await signIn(() => this.#list.refresh());
    addFileSources((files) => reportErrors(() => this.#addFiles(files)));
    addEventListener("hashchange", () => reportErrors(() => this.#showRoute()));
    addEventListener("beforeunload", (event) => this.#hasUnsavedWork() && event.preventDefault());
    getElement("app").hidden = false;
    await this.#showRoute({ isListCurrent: true });
  }

  #hasUnsavedWork() {
    const isBusy = this.#live.stopStream || this.#recording.pendingChangeCount || this.#uploads.hasPendingUploads;
    return Boolean(isBusy || unsavedLiveFiles.size);
  }

  /** @param {File[]} files */
  async #addFiles(files) {
    const { view } = this.#recording;
    if (view?.origin === "timeline" && files.length === 1 && view.timeline.file.split(/[\\/]/).at(-1) === files[0].name) {
      return this.#recording.attachFile(files[0]);
    }
    const baselines = this.#baselines.getUploadBaselines();
    // The turn file in the form belongs to the open recording, if there is one.
    const fields = this.#options.getFields().filter(([name]) => !view || name !== "segments");
    if (await this.#uploadAndOpen(files, [...fields, ...buildBaselineFields(baselines)])) {
      this.#baselines.removePending(baselines);
      if (!view && !this.#savedOptions) this.#options.setTurnFile(null);
    }
  }

  /**
   * Store `files`, and show the recording if there is one, or else the list. Return whether any was stored.
   * @param {File[]} files
   * @param {FormFields} fields
   */
  async #uploadAndOpen(files, fields) {
    if (files.length > 1) location.hash = "#recordings";
    const initialFragment = location.hash;
    const ids = await this.#uploads.uploadFiles(files, fields);
    // A user who has opened something else meanwhile is not interrupted.
    if (files.length === 1 && ids.length && location.hash === initialFragment) {
      history.pushState(null, "", ids.length === 1 ? RECORDING_FRAGMENT + ids[0] : "#recordings");
      await reportErrors(() => this.#showRoute());
    }
    return ids.length > 0;
  }

  async #showRoute({ isListCurrent = false } = {}) {
    const id = location.hash.startsWith(RECORDING_FRAGMENT) ? location.hash.slice(RECORDING_FRAGMENT.length) : null;
    const route = id ? "recording" : location.hash === "#live" ? "live" : "recordings";
    document.body.dataset.route = route;
    getElement("recordings").hidden = route !== "recordings";
    getElement("live").hidden = route !== "live";
    getElement("to-live").ariaCurrent = route === "live" ? "page" : null;
    getElement("to-recordings").ariaCurrent = route === "live" ? null : "page";
    if (route !== "live") this.#live.stopStream?.(); // the microphone must not be open while its view is hidden
    scrollTo(0, 0);
    if (id) return this.#showRecording(id);
    document.title = "mien";
    this.#recording.closeRecording();
    this.#baselines.showPending();
    if (this.#savedOptions) {
      this.#options.setOptions(this.#savedOptions);
      this.#options.setTurnFile(null);
      this.#savedOptions = null;
    }
    if (route === "recordings" && !isListCurrent) await this.#list.refresh();
  }

  /** @param {string} id */
  async #showRecording(id) {
    this.#savedOptions ??= this.#options.getOptions();
    this.#linkAdjacentRecording("previous-recording", this.#list.findAdjacentId(id, -1));
    this.#linkAdjacentRecording("next-recording", this.#list.findAdjacentId(id, 1));
    try {
      await this.#recording.openRecording(id);
    } catch (error) {
      location.replace("#recordings");
      throw error;
    }
  }

  /**
   * @param {string} buttonId
   * @param {string | undefined} recordingId
   */
  #linkAdjacentRecording(buttonId, recordingId) {
    getButton(buttonId).disabled = !recordingId;
    getButton(buttonId).onclick = () => location.assign(RECORDING_FRAGMENT + recordingId);
  }
}

reportErrors(async () => {
  const server = await signIn(() => requestJson("GET", "v1/models"));
  await new Application(server).start();
});
