// Uploads files one at a time, and shows them in the list until they are stored.

/** @import { RecordingList } from "./recording-list.js" */
/** @import { FormFields, ListRow, TaskContext, UploadResult } from "./types.d.ts" */
import { postWithProgress } from "./api.js";
import { attachedFiles } from "./local-files.js";
import { getErrorMessage, runTask, showError } from "./status.js";

export class UploadQueue {
  /** @type {ListRow[]} */
  #rows = [];
  #lastBatch = Promise.resolve();
  #list;
  #maxUploadBytes;

  /**
   * @param {RecordingList} list
   * @param {number} maxUploadBytes
   */
  constructor(list, maxUploadBytes) {
    this.#list = list;
    this.#maxUploadBytes = maxUploadBytes;
  }

  get hasPendingUploads() {
    return this.#rows.some((row) => row.state !== "failed");
  }

  /**
   * Upload `files` after any earlier ones, and return the IDs of the stored recordings.
   * A single file's error is shown as the page's error; those of a batch remain in the list.
   * @param {File[]} files
   * @param {FormFields} fields Sent with each file.
   */
  async uploadFiles(files, fields) {
    /** @type {ListRow[]} */
    const rows = files.map(({ name }) => ({ id: null, name, state: "queued" }));
    const names = new Set(files.map(({ name }) => name));
    this.#setRows([...this.#rows.filter((row) => row.state !== "failed" || !names.has(row.name)), ...rows]);
    /** @type {string[]} */
    const ids = [];
    /** @param {TaskContext} task */
    const uploadBatch = async (task) => {
      for (const [index, file] of files.entries()) {
        const subject = files.length === 1 ? file.name : `${file.name} (${index + 1} of ${files.length})`;
        try {
          ids.push(...(await this.#uploadFile(file, fields, rows[index], subject, task)));
        } catch (error) {
          if (task.signal.aborted || files.length === 1) throw error;
          Object.assign(rows[index], { state: "failed", error: getErrorMessage(error).replace(`${file.name}: `, "") });
        }
      }
    };
    this.#lastBatch = this.#lastBatch.then(() => runTask(uploadBatch));
    await this.#lastBatch;
    this.#setRows(this.#rows.filter((row) => row.state === "failed" || !rows.includes(row)));
    return ids;
  }

  /**
   * @param {File} file
   * @param {FormFields} fields
   * @param {ListRow} row
   * @param {string} subject The file's description in the progress bar.
   * @param {TaskContext} task
   */
  async #uploadFile(file, fields, row, subject, { signal, reportProgress }) {
    if (file.size > this.#maxUploadBytes) {
      throw new Error(`${file.name}: is larger than the limit of ${this.#maxUploadBytes / 1e6} MB`);
    }
    /** @type {TaskContext["reportProgress"]} */
    const reportFileProgress = (step, fraction) => {
      reportProgress(`${step} ${subject}`, fraction);
      Object.assign(row, { state: "running", progress: step === "Analysing" && Number.isFinite(fraction) ? fraction : 0 });
      this.#setRows(this.#rows);
    };
    reportFileProgress("Uploading");
    /** @type {UploadResult} */
    const result = await postWithProgress("v1/review/recordings", [["file", file], ...fields], {
      signal,
      reportProgress: reportFileProgress,
    });
    if (result.has_audio) attachedFiles.set(result.ids[0], file);
    if (result.has_ignored_options) {
      showError(`${file.name}: is already stored, so the options were not applied. Open it and use Analyse again.`);
    }
    this.#rows = this.#rows.filter((other) => other !== row);
    this.#list.setUploadRows(this.#rows);
    await this.#list.refresh();
    return result.ids;
  }

  /** @param {ListRow[]} rows */
  #setRows(rows) {
    this.#rows = rows;
    this.#list.setUploadRows(rows);
  }
}
