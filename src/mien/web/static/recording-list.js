// The sortable list of recordings, which polls the server while the directory is being analysed.

/** @import { Column } from "../timeline/table.js" */
/** @import { AnalysisOptions, ListRow, RecordingListing } from "./types.d.ts" */
import { createElement, createNotice, createSwatch } from "../timeline/dom.js";
import { formatPercent, formatTimestamp } from "../timeline/format.js";
import { SortableTable, compareNatural } from "../timeline/table.js";
import { requestJson, sendRequest } from "./api.js";
import { downloadManifest } from "./downloads.js";
import { formatCount, getButton, getElement, getInput } from "./elements.js";
import { reportErrors, showError } from "./status.js";

const POLL_INTERVAL_MS = 1000;
/** In sort order. */
const REVIEW_STATES = ["Not reviewed", "In progress", "Reviewed", "Analysing", "Queued", "Failed"];

/** @param {ListRow} row */
function getReviewState(row) {
  if (row.state !== "done") return { queued: "Queued", running: "Analysing", failed: "Failed" }[row.state];
  if (row.is_reviewed) return "Reviewed";
  return row.correction_count ? "In progress" : "Not reviewed";
}

/** @param {ListRow} row */
function isPending(row) {
  return row.state === "queued" || row.state === "running";
}

/** @param {ListRow} row */
function renderReviewState(row) {
  const state = getReviewState(row);
  if (row.state === "failed") return createElement("span", { className: "failure" }, `${state}: ${row.error}`);
  if (row.state === "running") return `${state} ${formatPercent(row.progress ?? 0)}`;
  const text = row.correction_count ? `${state}, ${formatCount(row.correction_count, "label")}` : state;
  return createElement("span", { className: row.is_reviewed || row.correction_count ? "" : "muted" }, text);
}

export class RecordingList {
  /** @type {RecordingListing} */
  #listing = { directory: null, warnings: [], colors: {}, rows: [] };
  /** The uploads that are queued, running or failed. @type {ListRow[]} */
  #uploadRows = [];
  #pollTimer = 0;
  #requestCount = 0;
  #table = new SortableTable(getElement("recording-table"), this.#buildColumns(), {
    onOpen: ({ id }) => id && location.assign(`#recording/${id}`),
  });

  /** @param {() => AnalysisOptions} getOptions Returns the options for analysing the directory again. */
  constructor(getOptions) {
    getInput("recording-filter").oninput = () => this.#render();
    getButton("list-manifest").onclick = downloadManifest;
    getButton("rescan").onclick = () => this.#scanDirectory(null);
    getButton("reanalyze-directory").onclick = () => this.#scanDirectory(getOptions());
  }

  /** Load the list, and repeat that while files of the directory are pending and the list is visible. */
  async refresh() {
    clearTimeout(this.#pollTimer);
    const requestNumber = ++this.#requestCount;
    /** @type {RecordingListing} */
    const listing = await requestJson("GET", "v1/review/recordings");
    if (requestNumber !== this.#requestCount) return;
    this.#listing = listing;
    this.#render();
    if (listing.rows.some(isPending) && !getElement("recordings").hidden) {
      this.#pollTimer = setTimeout(() => reportErrors(() => this.refresh()), POLL_INTERVAL_MS);
    }
  }

  /** @param {ListRow[]} rows */
  setUploadRows(rows) {
    this.#uploadRows = rows;
    this.#render();
  }

  /**
   * Return the ID of the recording before or after `id`, in the current order and filter.
   * @param {string} id
   * @param {1 | -1} direction
   */
  findAdjacentId(id, direction) {
    const ids = [...new Set(this.#table.sortedRows.flatMap((row) => row.id ?? []))];
    return ids.includes(id) ? ids[ids.indexOf(id) + direction] : undefined;
  }

  /** @returns {Column<ListRow>[]} */
  #buildColumns() {
    return [
      { title: "Recording", getValue: (row) => row.name },
      {
        title: "Escalation",
        description: "How strongly a speaker's anger rises, from 0 to 1",
        numeric: true,
        getValue: (row) => row.escalation,
        render: (row) => row.escalation?.toFixed(2) ?? "",
      },
      {
        title: "Emotion",
        getValue: (row) => row.emotion,
        render: ({ emotion }) =>
          emotion ? createElement("span", { className: "chip" }, createSwatch(this.#listing.colors[emotion]), emotion) : "",
      },
      { title: "Review", getValue: (row) => REVIEW_STATES.indexOf(getReviewState(row)), render: renderReviewState },
      {
        title: "Duration",
        numeric: true,
        getValue: (row) => row.duration,
        render: ({ duration }) => (duration === undefined ? "" : formatTimestamp(duration, 0)),
      },
    ];
  }

  /** @param {AnalysisOptions | null} options Null analyses only the new and changed files. */
  #scanDirectory(options) {
    showError("");
    return reportErrors(async () => {
      await sendRequest("POST", "v1/review/scan", { json: { options } });
      await this.refresh();
    });
  }

  #render() {
    const { directory, warnings } = this.#listing;
    const rows = [...this.#listing.rows, ...this.#uploadRows];
    getElement("empty").hidden = Boolean(rows.length || directory);
    getElement("list").hidden = !getElement("empty").hidden;
    getElement("list-title").textContent = directory ?? "Recordings";
    getElement("list-warnings").replaceChildren(...warnings.map((text) => createNotice(text)));
    getButton("rescan").hidden = getButton("reanalyze-directory").hidden = !directory;
    getButton("list-manifest").disabled = !rows.some((row) => row.correction_count);
    this.#renderTotals(rows);

    const query = getInput("recording-filter").value.trim().toLowerCase();
    const matches = rows.filter(
      (row) => row.name.toLowerCase().includes(query) || [row.emotion, getReviewState(row)].some((text) => text?.toLowerCase().startsWith(query)),
    );
    // Rendering replaces the rows, so the focus is moved to the new button with the same text.
    const getRowButtons = () => [...getElement("recording-table").querySelectorAll("td button")];
    const focusedName = getRowButtons().find((button) => button === document.activeElement)?.textContent;
    this.#table.setRows(matches.sort((first, second) => compareNatural(first.name, second.name)));
    const focusedButton = getRowButtons().find((button) => button.textContent === focusedName);
    if (focusedButton instanceof HTMLElement) focusedButton.focus({ preventScroll: true });
  }

  /** @param {ListRow[]} rows */
  #renderTotals(rows) {
    const pendingCount = rows.filter(isPending).length;
    const counts = {
      "to analyse": pendingCount,
      failed: rows.filter((row) => row.state === "failed").length,
      reviewed: rows.filter((row) => row.is_reviewed).length,
    };
    const parts = Object.entries(counts).flatMap(([text, count]) => (count ? `${count.toLocaleString("en")} ${text}` : []));
    getElement("list-totals").textContent = [formatCount(rows.length, "recording"), ...parts].join(" \u00b7 ");
    Object.assign(getElement("list-progress"), { hidden: !pendingCount, max: rows.length || 1, value: rows.length - pendingCount });
  }
}
