// The live view: the microphone, and optionally the camera, on a rolling timeline.

/** @import { Segment, View } from "../timeline/types.d.ts" */
/** @import { BaselinePanel } from "./baselines.js" */
/** @import { OptionsForm } from "./options.js" */
/** @import { FormFields } from "./types.d.ts" */
import { createElement, queryElement } from "../timeline/dom.js";
import { createLegend } from "../timeline/legend.js";
import { drawTimeline } from "../timeline/painter.js";
import { createHeadline, createSummaryPanels } from "../timeline/panels.js";
import { buildBaselineFields } from "./baselines.js";
import { buildCaptureName, captureFrame, capturePcm, closeDevices, openDevices, startVideoRecording } from "./devices.js";
import { getButton, getElement, getInput } from "./elements.js";
import { attachedFiles, saveLiveFile, unsavedLiveFiles } from "./local-files.js";
import { openStream } from "./socket.js";
import { reportErrors, showError } from "./status.js";
import { encodeWav } from "./wav.js";

const STREAM_OPTION_NAMES = ["model", "emotions", "speakers", "baseline"];
const VISIBLE_SECONDS = 30;
const MIN_PIXELS_PER_SECOND = 24;
const SPEECH_PRIORITY_SECONDS = 2;
const CHUNKS_PER_SECOND = 30; // as in pcm-worklet.js
const CHUNKS_PER_FRAME = 2;
const WAVEFORM_RATE = 25; // peaks per second in a stored timeline
const MIN_FULL_SCALE_PEAK = 2000;
/** @type {View} */
const EMPTY_VIEW = {
  timeline: { file: "", duration: 0, model: "", version: 1, summary: null, segments: [], warnings: [] },
  caption: "",
  tracks: [{ name: "voice", items: [] }],
  people: [],
  colors: {},
  waveform: [],
};

/**
 * Return the end time of `segment`, increased for speech, because face results are more frequent.
 * @param {Segment} segment
 */
function getRecency(segment) {
  return segment.end + (segment.sources.includes("voice") ? SPEECH_PRIORITY_SECONDS : 0);
}

export class LiveView {
  /** Ends the stream. Null unless one is running. @type {(() => void) | null} */
  stopStream = null;
  #view = EMPTY_VIEW;
  /** The audio that was sent. @type {Int16Array<ArrayBuffer>[]} */
  #chunks = [];
  /** The peak amplitude of each chunk. @type {number[]} */
  #peaks = [];
  /** The last recording, with the fields that store it. @type {{ file: File, fields: FormFields } | null} */
  #capture = null;
  #camera = queryElement("#camera", HTMLVideoElement);
  #canvas = queryElement("#rolling-timeline", HTMLCanvasElement);
  #listenButton = getButton("listen");
  #options;
  #baselines;

  /**
   * @param {OptionsForm} options
   * @param {BaselinePanel} baselines
   * @param {(file: File, fields: FormFields) => unknown} onReview
   */
  constructor(options, baselines, onReview) {
    this.#options = options;
    this.#baselines = baselines;
    this.#listenButton.onclick = () => {
      if (this.stopStream) this.stopStream();
      else if (this.#confirmDiscard()) reportErrors(() => this.#listen());
    };
    getButton("review-live").onclick = () => this.#capture && onReview(this.#capture.file, this.#capture.fields);
    getButton("save-live").onclick = () => this.#capture && saveLiveFile(this.#capture.file);
    new ResizeObserver(() => this.#draw()).observe(getElement("live"));
    this.#showStatus("Try your own voice", "Audio goes only to this mien server, which stores none of it.");
  }

  /** Return whether a new stream may replace the last recording, asking if that would lose it. */
  #confirmDiscard() {
    const file = this.#capture?.file;
    if (!file || !unsavedLiveFiles.has(file) || [...attachedFiles.values()].includes(file)) return true;
    return confirm("The last recording has not been reviewed or downloaded. Discard it?");
  }

  #discardCapture() {
    const file = this.#capture?.file;
    if (file && ![...attachedFiles.values()].includes(file)) unsavedLiveFiles.delete(file);
    this.#capture = null;
    this.#peaks = [];
    this.#showView(EMPTY_VIEW);
    getElement("live-actions").hidden = true;
  }

  /**
   * @param {Node | string} heading
   * @param {string} hint
   */
  #showStatus(heading, hint) {
    const headingNode = typeof heading === "string" ? createElement("h2", {}, heading) : heading;
    getElement("live-status").replaceChildren(headingNode, createElement("p", { className: "muted" }, hint));
  }

  async #listen() {
    showError("");
    const context = new AudioContext();
    this.#listenButton.disabled = getInput("use-camera").disabled = true;
    /** @type {MediaStream | undefined} */
    let stream;
    try {
      stream = await openDevices({ usesCamera: getInput("use-camera").checked });
      await this.#runStream(context, stream);
    } finally {
      this.stopStream = null;
      context.close();
      if (stream) closeDevices(stream);
      Object.assign(this.#camera, { srcObject: null, hidden: true });
      Object.assign(this.#listenButton, { textContent: "Start listening", disabled: false });
      getInput("use-camera").disabled = false;
    }
  }

  /**
   * Send the audio until the stream ends or fails, and keep the recording in both cases.
   * @param {AudioContext} context
   * @param {MediaStream} stream
   */
  async #runStream(context, stream) {
    const allOptions = this.#options.getOptions();
    const options = Object.fromEntries(STREAM_OPTION_NAMES.map((name) => [name, String(allOptions[name] ?? "")]));
    const baselines = this.#baselines.getLiveBaselines();
    const { socket, finalTimeline } = await openStream(
      { rate: String(context.sampleRate), ...options },
      baselines.flatMap(({ file }) => file ?? []),
      (view) => this.#showView(view),
    );
    this.#discardCapture();
    const name = buildCaptureName("live");
    const hasVideo = stream.getVideoTracks().length > 0;
    Object.assign(this.#camera, { srcObject: stream, hidden: !hasVideo });
    if (hasVideo) this.#camera.play();
    await capturePcm(context, stream, (chunk) => this.stopStream && this.#sendChunk(socket, chunk));
    const stopVideoRecording = hasVideo ? startVideoRecording(stream, name) : null;
    this.stopStream = stream.getAudioTracks()[0].onended = () => {
      this.stopStream = null;
      this.#listenButton.disabled = true;
      socket.send(JSON.stringify({ type: "end" }));
    };
    Object.assign(this.#listenButton, { textContent: "Stop", disabled: false });
    /** @type {FormFields} */
    const fields = [...Object.entries(options), ...buildBaselineFields(baselines)];
    try {
      // The review shows the stream's own results, so its labels are those that the user saw.
      const timeline = { ...(await finalTimeline), waveform: this.#buildWaveform() };
      fields.push(["timeline", new File([JSON.stringify(timeline)], "timeline.json")]);
    } finally {
      const file = (await stopVideoRecording?.()) ?? encodeWav(this.#chunks, context.sampleRate, `${name}.wav`);
      if (this.#chunks.length) {
        this.#capture = { file, fields };
        unsavedLiveFiles.add(file);
      }
      this.#chunks = [];
      getElement("live-actions").hidden = !this.#capture;
      this.#showStatus("Stopped", "Review the recording to store its timeline. Download it to keep the audio.");
    }
  }

  /** Return the peaks at `WAVEFORM_RATE`, from 0 to 1. */
  #buildWaveform() {
    const chunksPerPeak = CHUNKS_PER_SECOND / WAVEFORM_RATE;
    const length = Math.floor(this.#peaks.length / chunksPerPeak);
    return Array.from({ length }, (_, index) => this.#peaks[Math.floor(index * chunksPerPeak)] / 32768);
  }

  /**
   * @param {WebSocket} socket
   * @param {Int16Array<ArrayBuffer>} chunk
   */
  #sendChunk(socket, chunk) {
    const isBacklogged = socket.bufferedAmount > 0;
    socket.send(chunk);
    if (this.#chunks.length % CHUNKS_PER_FRAME === 0 && this.#camera.videoWidth && !isBacklogged) {
      socket.send(JSON.stringify({ type: "picture", data: captureFrame(this.#camera) }));
    }
    this.#chunks.push(chunk);
    this.#peaks.push(chunk.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0));
    this.#draw();
  }

  /** @param {View} view */
  #showView(view) {
    this.#view = view.tracks.length ? view : EMPTY_VIEW;
    const latest = view.timeline.segments.toSorted((first, second) => getRecency(first) - getRecency(second)).at(-1);
    if (latest) {
      const hint = `From the ${latest.sources.join(" and ")}. The summary covers the last minute.`;
      this.#showStatus(createHeadline(latest, view.colors), hint);
    } else {
      this.#showStatus("Listening", "Say a sentence or two.");
    }
    getElement("live-legend").replaceChildren(...createLegend(this.#view));
    getElement("live-summary").replaceChildren(...createSummaryPanels(this.#view));
    this.#draw();
  }

  #draw() {
    const duration = this.#peaks.length / CHUNKS_PER_SECOND;
    const waveform = this.#peaks.slice(-VISIBLE_SECONDS * CHUNKS_PER_SECOND);
    const span = Math.min(VISIBLE_SECONDS, this.#canvas.clientWidth / MIN_PIXELS_PER_SECOND);
    const view = {
      ...this.#view,
      timeline: { ...this.#view.timeline, duration },
      waveform,
      waveformStart: duration - waveform.length / CHUNKS_PER_SECOND,
    };
    const maxPeak = Math.max(MIN_FULL_SCALE_PEAK, ...waveform);
    drawTimeline(this.#canvas, view, { start: Math.max(0, duration - span), span, maxPeak });
  }
}
