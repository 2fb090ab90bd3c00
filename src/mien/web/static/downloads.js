// The menu of exports, and the training manifest.

/** @import { FormFields } from "./types.d.ts" */
import { createButton, createElement, queryElement } from "../timeline/dom.js";
import { buildFormData, getRecordingPath, saveResponse, sendRequest } from "./api.js";
import { attachedFiles, saveLiveFile, unsavedLiveFiles } from "./local-files.js";
import { runTask } from "./status.js";

const PROGRESS_DELAY_MS = 400;

/** The name and the use of each format. @type {Record<string, [string, string]>} */
const FORMAT_DESCRIPTIONS = {
  recording: ["Recording", "captured media"],
  text: ["Text", "report"],
  json: ["JSON", "complete timeline"],
  jsonl: ["JSON Lines", "one line"],
  csv: ["CSV", "spreadsheet"],
  xlsx: ["XLSX", "Excel"],
  parquet: ["Parquet", "data frame"],
  html: ["HTML", "web page"],
  textgrid: ["TextGrid", "Praat"],
  eaf: ["EAF", "ELAN"],
  vtt: ["WebVTT", "subtitles"],
  rttm: ["RTTM", "speaker turns"],
  png: ["PNG", "image"],
  svg: ["SVG", "vector image"],
  mp4: ["MP4", "annotated video"],
};

/** @param {string} format */
function describeFormat(format) {
  return FORMAT_DESCRIPTIONS[format] ?? [format, ""];
}

/**
 * @param {string} id The recording's ID.
 * @param {string} format A format of the server, or "recording" for the attached file.
 */
export async function downloadExport(id, format) {
  const file = attachedFiles.get(id);
  if (format === "recording" && file) return saveLiveFile(file);
  /** @type {FormFields} */
  const fields = [["format", format]];
  if (format === "mp4" && file) fields.push(["file", file]);
  await runTask(async ({ signal, reportProgress }) => {
    const timer = setTimeout(reportProgress, PROGRESS_DELAY_MS, `Writing the ${describeFormat(format)[0]} file`);
    try {
      await saveResponse(await sendRequest("POST", getRecordingPath(id, "/export"), { form: buildFormData(fields), signal }));
    } finally {
      clearTimeout(timer);
    }
  });
}

/** Download the manifest, and the reviewed live recordings, without which it cannot be used. */
export function downloadManifest() {
  return runTask(async ({ signal }) => {
    await saveResponse(await sendRequest("GET", "v1/review/manifest", { signal }));
    for (const file of attachedFiles.values()) {
      if (unsavedLiveFiles.has(file)) saveLiveFile(file);
    }
  });
}

export class DownloadMenu {
  #menu = queryElement("#downloads", HTMLDetailsElement);
  #onChoose;

  /** @param {(format: string) => unknown} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    this.#menu.onkeydown = (event) => {
      if (event.key === "Escape") this.#closeMenu();
    };
    document.addEventListener("click", (event) => {
      if (!event.composedPath().includes(this.#menu)) this.#menu.open = false;
    });
  }

  /** @param {string[]} formats */
  setFormats(formats) {
    const buttons = formats.map((format) => {
      const [name, use] = describeFormat(format);
      const chooseFormat = () => {
        this.#closeMenu();
        this.#onChoose(format);
      };
      return createButton([name, " ", createElement("span", { className: "muted" }, use)], chooseFormat, { value: format });
    });
    queryElement("div", HTMLElement, this.#menu).replaceChildren(...buttons);
  }

  #closeMenu() {
    this.#menu.open = false;
    queryElement("summary", HTMLElement, this.#menu).focus();
  }
}
