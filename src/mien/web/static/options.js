// The form of analysis options. A control of #analysis-options is sent as the API field of the same name.

/** @import { AnalysisOptions, FormFields, Model } from "./types.d.ts" */
import { createButton, createElement, queryElement } from "../timeline/dom.js";
import { addFileListener, getElement, getSelect } from "./elements.js";

export class OptionsForm {
  #form = queryElement("#analysis-options", HTMLFormElement);
  #modelSelect = getSelect("model");
  /** A new turn file, or the name of the stored one. @type {File | string | null} */
  #turnFile = null;
  #models;

  /** @param {Model[]} models The first is the default. */
  constructor(models) {
    this.#models = models;
    this.#modelSelect.replaceChildren(...models.map(({ name }) => new Option(name, name)));
    this.#modelSelect.onchange = () => this.#showModelChoices();
    this.#form.onsubmit = (event) => event.preventDefault();
    addFileListener("turn-file", ([file]) => this.setTurnFile(file));
    this.#showModelChoices();
  }

  get model() {
    return this.#models[this.#modelSelect.selectedIndex];
  }

  /** Return the options that differ from their defaults. */
  getOptions() {
    const formData = new FormData(this.#form);
    /** @type {AnalysisOptions} */
    const options = {};
    for (const [name, value] of formData) {
      if (value && name !== "emotions") options[name] = String(value);
    }
    if (this.model === this.#models[0]) delete options.model;
    const emotions = formData.getAll("emotions");
    // A lone comma names no emotion, which the server rejects. An empty field would mean all of them.
    if (emotions.length < this.model.emotions.length) options.emotions = emotions.join(",") || ",";
    return options;
  }

  /** @param {AnalysisOptions} options */
  setOptions(options) {
    this.#form.reset();
    this.#modelSelect.selectedIndex = Math.max(0, this.#models.findIndex(({ name }) => name === options.model));
    this.#showModelChoices();
    const emotions = options.emotions ? String(options.emotions).split(",") : this.model.emotions;
    for (const control of this.#form.querySelectorAll("input, select")) {
      if (control instanceof HTMLInputElement && control.type === "checkbox") {
        control.checked = control.name === "emotions" ? emotions.includes(control.value) : Boolean(options[control.name]);
      } else if (control instanceof HTMLInputElement || control instanceof HTMLSelectElement) {
        if (control.name in options && control !== this.#modelSelect) control.value = String(options[control.name]);
      }
    }
  }

  /** Return the options and the turn file as form fields. */
  getFields() {
    /** @type {FormFields} */
    const fields = Object.entries(this.getOptions()).map(([name, value]) => [name, String(value)]);
    if (this.#turnFile instanceof File) fields.push(["segments", this.#turnFile]);
    if (this.#turnFile === null) fields.push(["remove_segments", "true"]);
    return fields;
  }

  /** @param {File | string | null} turnFile A new file, the name of the stored one, or null for none. */
  setTurnFile(turnFile) {
    this.#turnFile = turnFile;
    const name = turnFile instanceof File ? turnFile.name : turnFile;
    getElement("turn-file-name").replaceChildren(name ? createRemovableChip(name, () => this.setTurnFile(null)) : "");
  }

  #showModelChoices() {
    const { emotions, sources, takes_baseline } = this.model;
    const emotionLabels = emotions.map((value) => {
      const checkbox = createElement("input", { type: "checkbox", name: "emotions", value, checked: true });
      return createElement("label", { className: "chip" }, checkbox, value);
    });
    getElement("emotions").replaceChildren(...emotionLabels);
    const sourceOptions = sources.map((source) => new Option(`The ${source} only`, source));
    getSelect("use").replaceChildren(new Option("All available", ""), ...sourceOptions);
    getElement("baseline").hidden = !takes_baseline;
  }
}

/**
 * @param {string} text
 * @param {() => unknown} onRemove
 */
export function createRemovableChip(text, onRemove) {
  const icon = createElement("span", { className: "muted" }, "\u00d7");
  return createButton([text, icon], onRemove, { className: "small", ariaLabel: `Remove ${text}` });
}
