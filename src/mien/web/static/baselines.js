// The baselines: those of the open recording, or else the pending ones for the next recording.

/** @import { FormFields, NewBaseline, StoredBaseline } from "./types.d.ts" */
import { formatTimestamp } from "../timeline/format.js";
import { recordMicrophone } from "./devices.js";
import { addFileListener, formatCount, getButton, getElement, getInput } from "./elements.js";
import { baselineFiles } from "./local-files.js";
import { createRemovableChip } from "./options.js";
import { reportErrors } from "./status.js";

const RECORDING_SECONDS = 8;

/**
 * Return the fields that add `additions` to an analysis, with the files of those and of `stored`.
 * @param {NewBaseline[]} additions
 * @param {StoredBaseline[]} [stored]
 */
export function buildBaselineFields(additions, stored = []) {
  const descriptions = additions.map(({ speaker, range, file }) => ({ speaker, range, file_name: file?.name }));
  /** @type {FormFields} */
  const fields = [["baselines", JSON.stringify(descriptions)]];
  for (const name of new Set([...descriptions, ...stored].map((baseline) => baseline.file_name))) {
    const file = name && baselineFiles.get(name);
    if (file) fields.push(["baseline_file", file]);
  }
  return fields;
}

/** @param {StoredBaseline} baseline */
function formatStoredReference({ start, end, file_name }) {
  if (file_name === null) return `${formatTimestamp(start ?? 0)} to ${formatTimestamp(end ?? 0)}`;
  return baselineFiles.has(file_name) ? file_name : `${file_name} (not attached)`;
}

export class BaselinePanel {
  /** The baselines for the next upload or live stream. @type {NewBaseline[]} */
  pending = [];
  /**
   * The open recording's baselines and their callbacks, or null while no recording is open.
   * @type {{ baselines: StoredBaseline[], onAdd: (baseline: NewBaseline) => unknown, onRemove: (index: number) => unknown } | null}
   */
  #recording = null;

  constructor() {
    getElement("add-baseline").onsubmit = (event) => {
      event.preventDefault();
      this.#addBaseline({ range: getInput("baseline-range").value.trim() });
    };
    addFileListener("baseline-file", ([file]) => this.#addBaseline({ file }));
    getButton("record-baseline").onclick = () => reportErrors(() => this.#recordBaseline());
  }

  /** Return the pending baselines that a live stream can use: files for every speaker. */
  getLiveBaselines() {
    return this.#canAdapt() ? this.pending.filter(({ speaker, file }) => !speaker && file) : [];
  }

  /** Return the pending baselines, or none while the panel shows a recording's own. */
  getUploadBaselines() {
    return this.#canAdapt() && !this.#recording ? this.pending : [];
  }

  /** @param {NewBaseline[]} baselines */
  removePending(baselines) {
    this.pending = this.pending.filter((baseline) => !baselines.includes(baseline));
    this.#render();
  }

  /**
   * @param {StoredBaseline[]} baselines
   * @param {(baseline: NewBaseline) => unknown} onAdd
   * @param {(index: number) => unknown} onRemove
   */
  showStored(baselines, onAdd, onRemove) {
    this.#recording = { baselines, onAdd, onRemove };
    this.#render();
  }

  showPending() {
    this.#recording = null;
    this.#render();
  }

  #canAdapt() {
    return !getElement("baseline").hidden;
  }

  /** @param {Omit<NewBaseline, "speaker">} reference */
  #addBaseline(reference) {
    const baseline = { speaker: getInput("baseline-speaker").value.trim() || null, ...reference };
    getInput("baseline-speaker").value = getInput("baseline-range").value = "";
    if (baseline.file) baselineFiles.set(baseline.file.name, baseline.file);
    if (this.#recording) this.#recording.onAdd(baseline);
    else this.pending = [...this.pending, baseline];
    this.#render();
  }

  async #recordBaseline() {
    const button = getButton("record-baseline");
    const { textContent } = button;
    button.disabled = true;
    try {
      const file = await recordMicrophone("neutral voice", RECORDING_SECONDS, (remainingSeconds) => {
        button.textContent = `Speak as you usually do: ${remainingSeconds}`;
      });
      this.#addBaseline({ file });
    } finally {
      Object.assign(button, { textContent, disabled: false });
    }
  }

  #render() {
    const recording = this.#recording;
    const chips = recording
      ? recording.baselines.map((baseline, index) =>
          createBaselineChip(baseline.speaker, formatStoredReference(baseline), () => recording.onRemove(index)),
        )
      : this.pending.map((baseline) =>
          createBaselineChip(baseline.speaker, baseline.file?.name ?? baseline.range, () => this.removePending([baseline])),
        );
    getElement("baselines").replaceChildren(...chips);
    getElement("baseline-count").textContent = chips.length ? `(${formatCount(chips.length, "baseline")})` : "";
  }
}

/**
 * @param {string | null} speaker Null for every speaker; empty for the speaker without a name.
 * @param {string | undefined} reference
 * @param {() => unknown} onRemove
 */
function createBaselineChip(speaker, reference, onRemove) {
  return createRemovableChip(`${speaker === null ? "everyone" : speaker || "voice"}: ${reference}`, onRemove);
}
