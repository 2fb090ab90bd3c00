// The error message, and one progress bar for each running task.

/** @import { TaskContext } from "./types.d.ts" */
import { createButton, createElement } from "../timeline/dom.js";
import { getElement } from "./elements.js";

/** @param {string} message An empty string hides the message. */
export function showError(message) {
  Object.assign(getElement("error"), { textContent: message, hidden: !message, onclick: () => showError("") });
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Run `action`, and show its error unless it was cancelled.
 * @param {() => unknown} action
 */
export async function reportErrors(action) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "AbortError")) showError(getErrorMessage(error));
  }
}

/**
 * Run `action` with its own progress bar and Cancel button, which appear at its first progress report.
 * @param {(task: TaskContext) => Promise<unknown>} action
 */
export async function runTask(action) {
  const controller = new AbortController();
  const label = createElement("p", { role: "status" });
  const bar = createElement("progress");
  const card = createElement(
    "div",
    { className: "card row task", hidden: true },
    createElement("div", { className: "grow" }, label, bar),
    createButton("Cancel", () => controller.abort()),
  );
  /** @type {TaskContext["reportProgress"]} */
  const reportProgress = (step, fraction = NaN) => {
    if (label.textContent !== step) label.textContent = bar.ariaLabel = step;
    if (fraction > 0 && Number.isFinite(fraction)) bar.value = fraction;
    else bar.removeAttribute("value");
    card.hidden = false;
  };
  showError("");
  getElement("tasks").append(card);
  await reportErrors(() => action({ signal: controller.signal, reportProgress }));
  card.remove();
}
