// The entry point of an HTML report. The URL fragment selects the list or one recording.

/** @import { ReportRow } from "./report-list.js" */
/** @import { Colors } from "./types.d.ts" */
import { queryElement } from "./dom.js";
import { initializeList } from "./report-list.js";
import { RecordingSection } from "./report-recording.js";

/** @param {string} id */
function readEmbeddedJson(id) {
  return JSON.parse(queryElement(`#${id}`, HTMLScriptElement).text);
}

/** Resolves when the recordings' data, which follows this script, has been parsed. */
const documentParsed = new Promise((resolve) => {
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", resolve);
  else resolve(null);
});
const recordingSection = new RecordingSection();

/** @param {HTMLElement} list */
function startBatchReport(list) {
  /** @type {{ rows: ReportRow[], colors: Colors }} */
  const { rows, colors } = readEmbeddedJson("summary-data");
  /** @type {{ scrollY: number, focusedElement: Element | null } | null} */
  let listState = null;

  async function applyRoute() {
    await documentParsed;
    const dataId = `data-${/^#recording-(\d+)$/.exec(location.hash)?.[1]}`;
    recordingSection.hide();
    list.hidden = Boolean(document.getElementById(dataId));
    if (list.hidden) {
      recordingSection.show(readEmbeddedJson(dataId));
      recordingSection.heading.focus();
      scrollTo(0, 0);
    } else if (listState) {
      if (listState.focusedElement instanceof HTMLElement) listState.focusedElement.focus();
      scrollTo(0, listState.scrollY);
    }
  }

  initializeList(rows, colors, (row) => {
    listState = { scrollY, focusedElement: document.activeElement };
    location.hash = `recording-${row.recordingIndex}`;
  });
  history.scrollRestoration = "manual";
  addEventListener("hashchange", applyRoute);
  applyRoute();
}

const listSection = document.getElementById("list");
if (listSection) startBatchReport(listSection);
else documentParsed.then(() => recordingSection.show(readEmbeddedJson("data-0")));
