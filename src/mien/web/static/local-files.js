// The audio that this page holds, which the server does not store.

import { saveBlob } from "./api.js";

/** The file of each uploaded recording, by its ID. @type {Map<string, File>} */
export const attachedFiles = new Map();
/** The files that are baselines, by name. @type {Map<string, File>} */
export const baselineFiles = new Map();
/** The live recordings that have not been downloaded, and so exist nowhere else. @type {Set<File>} */
export const unsavedLiveFiles = new Set();

/** @param {File} file */
export function saveLiveFile(file) {
  saveBlob(file, file.name);
  unsavedLiveFiles.delete(file);
}
