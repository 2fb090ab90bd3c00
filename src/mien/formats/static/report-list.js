// The summary table of an HTML report, with its filters and totals.

/** @import { Column } from "./table.js" */
/** @import { Colors, SummaryRow } from "./types.d.ts" */
import { createElement, createSwatch, queryElement } from "./dom.js";
import { formatPercent, formatSigned, formatTimestamp } from "./format.js";
import { createChip } from "./legend.js";
import { SortableTable, compareNatural } from "./table.js";

/** @typedef {SummaryRow & { recordingIndex: number }} ReportRow */

/**
 * @param {SummaryRow} row
 * @param {string} label
 */
function getEmotionSeconds(row, label) {
  return row[`seconds_${label}`] ?? 0;
}

/** @param {SummaryRow} row */
function hasNoSpeech(row) {
  return row.error === null && row.emotion === null;
}

/**
 * Normalize letter case and Unicode composition, which differs between file systems and keyboards.
 * @param {string} text
 */
function normalizeText(text) {
  return text.normalize().toLowerCase();
}

/** @param {number} seconds */
function formatWholeSeconds(seconds) {
  return formatTimestamp(seconds, 0);
}

/**
 * @param {string} title
 * @param {(row: ReportRow) => number | null | undefined} getValue
 * @param {(value: number) => string} formatValue
 * @param {string} description
 * @returns {Column<ReportRow>}
 */
function defineNumericColumn(title, getValue, formatValue, description) {
  /** @param {ReportRow} row */
  const render = (row) => {
    const value = getValue(row);
    return value == null ? "" : formatValue(value);
  };
  return { title, getValue, render, description, numeric: true };
}

/**
 * @param {SummaryRow} row
 * @param {Colors} colors
 */
function createEmotionCell(row, colors) {
  if (row.error !== null) return createElement("span", { className: "failure" }, `failed: ${row.error}`);
  if (row.emotion === null) return createElement("span", { className: "muted" }, "no speech");
  const labels = Object.keys(colors).filter((label) => getEmotionSeconds(row, label));
  const parts = labels.map((label) => {
    const part = createSwatch(colors[label]);
    part.style.flexGrow = String(100 * getEmotionSeconds(row, label));
    return part;
  });
  const title = labels.map((label) => `${label} ${formatTimestamp(getEmotionSeconds(row, label))}`).join(", ");
  const bar = createElement("span", { className: "stacked-bar", role: "img", title }, ...parts);
  return createChip(bar, row.emotion);
}

/**
 * Define the columns, omitting the optional ones in which no row has a value.
 * @param {ReportRow[]} rows
 * @param {Colors} colors
 * @returns {Column<ReportRow>[]}
 */
function defineColumns(rows, colors) {
  const escalationHelp = "How strongly the speaker's anger rises over the recording, from 0 to 1";
  /** @type {Column<ReportRow>[]} */
  const columns = [
    { title: "Speaker", getValue: (row) => row.speaker },
    defineNumericColumn("Escalation", (row) => row.escalation, (value) => value.toFixed(2), escalationHelp),
    {
      title: "Emotion",
      getValue: (row) => row.emotion ?? row.error ?? "no speech",
      render: (row) => createEmotionCell(row, colors),
      description: "The time per emotion, and the emotion with the highest mean score",
    },
    defineNumericColumn("Anger", (row) => row.seconds_anger, formatWholeSeconds, "Speech labelled as anger"),
    defineNumericColumn("Arousal", (row) => row.arousal, formatSigned, "From -1 (calm) to +1 (excited)"),
    defineNumericColumn("Valence", (row) => row.valence, formatSigned, "From -1 (negative) to +1 (positive)"),
    defineNumericColumn("Speech", (row) => row.speech_seconds, formatWholeSeconds, "The speaker's speech"),
    defineNumericColumn("Duration", (row) => row.duration, formatWholeSeconds, "The whole recording"),
  ];
  const populatedColumns = columns.filter((column) => rows.some((row) => column.getValue(row) != null));
  return [{ title: "File", getValue: (row) => row.file }, ...populatedColumns];
}

/**
 * Map the text of each option of the emotion filter to its predicate.
 * @param {string[]} labels
 */
function defineFilters(labels) {
  /** @type {Map<string, (row: SummaryRow) => boolean>} */
  const filters = new Map();
  filters.set("All recordings", () => true);
  for (const label of labels) filters.set(`Some ${label}`, (row) => getEmotionSeconds(row, label) > 0);
  for (const label of labels) filters.set(`Mostly ${label}`, (row) => row.emotion === label);
  filters.set("No speech", hasNoSpeech);
  filters.set("Failed", (row) => row.error !== null);
  return filters;
}

/**
 * @param {ReportRow[]} rows
 * @param {Colors} colors
 */
function createTotals(rows, colors) {
  const recordings = [...new Map(rows.map((row) => [row.recordingIndex, row])).values()];
  const duration = recordings.reduce((sum, row) => sum + (row.duration ?? 0), 0);
  const speechSeconds = rows.reduce((sum, row) => sum + (row.speech_seconds ?? 0), 0);
  const totals = {
    Recordings: recordings.length.toLocaleString("en"),
    Duration: formatWholeSeconds(duration),
    Speech: formatWholeSeconds(speechSeconds),
    "No speech": recordings.filter(hasNoSpeech).length.toLocaleString("en"),
    Failed: recordings.filter((row) => row.error !== null).length.toLocaleString("en"),
  };
  const entries = Object.entries(totals).map(([name, value]) =>
    createElement("div", {}, createElement("dt", { className: "muted" }, name), createElement("dd", {}, value)),
  );
  const chips = Object.entries(colors).flatMap(([label, color]) => {
    const seconds = rows.reduce((sum, row) => sum + getEmotionSeconds(row, label), 0);
    return seconds ? [createChip(createSwatch(color), `${label} ${formatPercent(seconds / speechSeconds)}`)] : [];
  });
  return [createElement("dl", { className: "totals" }, ...entries), createElement("p", { className: "row muted" }, ...chips)];
}

/**
 * Fill the list section, and connect its filters.
 * @param {ReportRow[]} rows
 * @param {Colors} colors
 * @param {(row: ReportRow) => unknown} onOpen
 */
export function initializeList(rows, colors, onOpen) {
  const searchInput = queryElement("#search", HTMLInputElement);
  const filterSelect = queryElement("#filter", HTMLSelectElement);
  const table = new SortableTable(queryElement("#table", HTMLElement), defineColumns(rows, colors), { onOpen });
  const rowsByFile = rows.toSorted((first, second) => compareNatural(first.file, second.file));
  const filters = defineFilters(Object.keys(colors));
  for (const [text, predicate] of filters) {
    if (rows.some(predicate)) filterSelect.add(new Option(text, text));
  }

  function applyFilters() {
    const query = normalizeText(searchInput.value.trim());
    const predicate = filters.get(filterSelect.value);
    const matches = rowsByFile.filter((row) => {
      const text = [row.file, row.speaker, row.emotion, row.error].join("\n");
      return predicate?.(row) && normalizeText(text).includes(query);
    });
    table.setRows(matches);
    queryElement("#totals", HTMLElement).replaceChildren(...createTotals(matches, colors));
    queryElement("#no-matches", HTMLElement).hidden = matches.length > 0;
  }

  searchInput.oninput = filterSelect.onchange = applyFilters;
  applyFilters();
}
