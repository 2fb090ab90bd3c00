// The controls that correct the selected segment.

/** @import { Colors, Segment } from "../timeline/types.d.ts" */
/** @import { StoredView } from "./types.d.ts" */
import { createButton, createElement, createSwatch, queryElement } from "../timeline/dom.js";
import { getButton, getElement, getInput } from "./elements.js";

/** @typedef {"set_label" | "rename_speaker" | "assign_speaker"} EditAction */

const LABEL_KEY_COUNT = 9;

/**
 * Return a key that is equal for the segments of one displayed speaker.
 * @param {Segment} segment
 */
function getSpeakerKey(segment) {
  return segment.speaker ?? (segment.sources.includes("voice") ? "" : `face ${segment.face}`);
}

export class Editor {
  /** @type {string[]} */
  #labels = [];
  /** @type {HTMLButtonElement[]} */
  #labelButtons = [];
  #labelsSignature = "";
  #selectionKey = "";
  #hasUnsubmittedName = false;
  #speakerInput = getInput("speaker-name");
  #onEdit;

  /** @param {(action: EditAction, value: string) => unknown} onEdit Edits the selected segment. */
  constructor(onEdit) {
    this.#onEdit = onEdit;
    getElement("custom-label-form").onsubmit = (event) => {
      event.preventDefault();
      const input = getInput("custom-label");
      if (input.value.trim()) onEdit("set_label", input.value);
      input.value = "";
    };
    getButton("remove-label").onclick = () => onEdit("set_label", "");
    this.#speakerInput.oninput = () => (this.#hasUnsubmittedName = true);
    getElement("speaker-form").onsubmit = (event) => {
      event.preventDefault();
      this.#hasUnsubmittedName = false;
      const action = event.submitter === getButton("assign-speaker") ? "assign_speaker" : "rename_speaker";
      onEdit(action, this.#speakerInput.value);
    };
  }

  /**
   * Apply a label key: a digit, or Backspace. Return whether `key` is one.
   * @param {string} key
   */
  handleKey(key) {
    const label = key === "Backspace" ? "" : /^[1-9]$/.test(key) ? this.#labels[Number(key) - 1] : undefined;
    if (label !== undefined) this.#onEdit("set_label", label);
    return label !== undefined;
  }

  /**
   * Show what depends on the recording, but not on the selection.
   * @param {StoredView} view
   */
  showView(view) {
    const { segments } = view.timeline;
    const modelLabels = new Set(segments.flatMap((segment) => Object.keys(segment.scores)));
    // Custom labels come last, so that they do not change the keys of the model's labels.
    this.#labels = [...new Set([...[...modelLabels].sort(), ...Object.keys(view.colors)])];
    this.#showLabelButtons(view.colors);
    const names = new Set(segments.flatMap((segment) => segment.speaker ?? []));
    getElement("speakers").replaceChildren(...[...names].map((value) => createElement("option", { value })));
    getButton("undo").disabled = !view.can_undo;
    const correctedCount = segments.filter((segment) => segment.corrected).length;
    getElement("correction-count").textContent = correctedCount
      ? `${correctedCount} of ${segments.length} labelled and saved.`
      : "Correct or confirm labels, to train a model of your own.";
    getButton("manifest").disabled = !correctedCount;
  }

  /**
   * @param {StoredView} view
   * @param {number | null} index Index of the selected segment.
   */
  showSelection(view, index) {
    const { segments } = view.timeline;
    const segment = index === null ? undefined : segments[index];
    for (const button of this.#labelButtons) {
      button.ariaPressed = String(Boolean(segment?.corrected) && segment?.emotion === button.value);
    }
    queryElement("#editor", HTMLFieldSetElement).disabled = !segment;
    getButton("remove-label").disabled = !segment?.corrected;
    getButton("play-segment").disabled = !segment;
    getButton("use-as-baseline").disabled = !segment?.sources.includes("voice");
    // The response to an earlier edit must not overwrite a name that is being typed.
    const selectionKey = `${view.id} ${index}`;
    if (selectionKey !== this.#selectionKey) this.#hasUnsubmittedName = false;
    this.#selectionKey = selectionKey;
    if (!this.#hasUnsubmittedName) this.#speakerInput.value = segment?.speaker ?? "";
    const sameSpeakerCount = segment && segments.filter((other) => getSpeakerKey(other) === getSpeakerKey(segment)).length;
    getButton("rename-speaker").textContent = `Name all ${sameSpeakerCount ?? ""}`;
  }

  /**
   * Create the buttons, unless they are unchanged, because replacing them would remove the focus.
   * @param {Colors} colors
   */
  #showLabelButtons(colors) {
    const signature = JSON.stringify(this.#labels.map((label) => [label, colors[label]]));
    if (signature === this.#labelsSignature) return;
    this.#labelsSignature = signature;
    this.#labelButtons = this.#labels.map((label, index) => {
      const key = createElement("kbd", { ariaHidden: "true" }, index < LABEL_KEY_COUNT ? String(index + 1) : "");
      const content = [createSwatch(colors[label]), label, key];
      return createButton(content, () => this.#onEdit("set_label", label), { className: "small", value: label });
    });
    getElement("labels").replaceChildren(...this.#labelButtons);
  }
}
