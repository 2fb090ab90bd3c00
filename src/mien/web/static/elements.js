// Typed access to the page's elements, by ID.

import { queryElement } from "../timeline/dom.js";

/** @param {string} id */
export function getElement(id) {
  return queryElement(`#${id}`, HTMLElement);
}

/** @param {string} id */
export function getButton(id) {
  return queryElement(`#${id}`, HTMLButtonElement);
}

/** @param {string} id */
export function getInput(id) {
  return queryElement(`#${id}`, HTMLInputElement);
}

/** @param {string} id */
export function getSelect(id) {
  return queryElement(`#${id}`, HTMLSelectElement);
}

/**
 * Call `onChoose` with the files that the user picks in a file input, which is then cleared.
 * @param {string} id
 * @param {(files: File[]) => unknown} onChoose
 */
export function addFileListener(id, onChoose) {
  const input = getInput(id);
  input.onchange = () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length) onChoose(files);
  };
}

/**
 * Return the count followed by the noun, in the plural unless the count is 1.
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
