// The HTTP client. Every failure is an Error whose message can be shown to the user.

/** @import { FormFields, TaskContext } from "./types.d.ts" */
import { createElement } from "../timeline/dom.js";

const CONNECTION_ERROR_MESSAGE = "The server does not respond. Is mien serve still running?";

export class ApiError extends Error {
  /**
   * @param {{ error: string, file?: string }} problem Body of the error response.
   * @param {number} [status] HTTP status code.
   */
  constructor(problem, status) {
    super(problem.file ? `${problem.file}: ${problem.error}` : problem.error);
    this.status = status;
  }
}

export function getToken() {
  return sessionStorage.getItem("token") ?? "";
}

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token.trim());
}

/** @returns {Record<string, string>} */
function getAuthorizationHeaders() {
  return getToken() ? { Authorization: `Bearer ${getToken()}` } : {};
}

/** @param {FormFields} fields */
export function buildFormData(fields) {
  const formData = new FormData();
  for (const [name, value] of fields) formData.append(name, value);
  return formData;
}

/**
 * Return the response, or throw unless its status code is 2xx.
 * @param {string} method
 * @param {string} path
 * @param {{ form?: FormData, json?: unknown, signal?: AbortSignal }} [options]
 */
export async function sendRequest(method, path, { form, json, signal } = {}) {
  const headers = getAuthorizationHeaders();
  if (json) headers["Content-Type"] = "application/json";
  const body = json ? JSON.stringify(json) : form;
  const response = await fetch(path, { method, headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error(CONNECTION_ERROR_MESSAGE);
  });
  if (response.ok) return response;
  throw new ApiError(await response.json().catch(() => ({ error: response.statusText })), response.status);
}

/**
 * Send `json`, if given, and return the decoded response.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [json]
 */
export async function requestJson(method, path, json) {
  return (await sendRequest(method, path, { json })).json();
}

/**
 * @param {string} id
 * @param {string} [resource] Path below the recording, with its leading slash.
 */
export function getRecordingPath(id, resource = "") {
  return `v1/review/recordings/${encodeURIComponent(id)}${resource}`;
}

/**
 * Return the last complete line of a JSON Lines response, or null.
 * @param {string} text
 */
function parseLastLine(text) {
  const end = text.lastIndexOf("\n");
  try {
    return JSON.parse(text.slice(text.lastIndexOf("\n", end - 1) + 1, end));
  } catch {
    return null;
  }
}

/**
 * Post a form whose response is progress lines and then a result. Unlike fetch, XMLHttpRequest reports upload progress.
 * @param {string} path
 * @param {FormFields} fields
 * @param {TaskContext} task
 * @returns {Promise<any>} The result.
 */
export function postWithProgress(path, fields, { signal, reportProgress }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => reportProgress("Uploading", loaded / total);
    request.onprogress = () => {
      const progress = parseLastLine(request.responseText)?.progress;
      if (progress) reportProgress(progress.waiting ? "Waiting to analyse" : "Analysing", progress.seconds / progress.total);
    };
    request.onload = () => {
      const result = parseLastLine(`${request.responseText.trimEnd()}\n`);
      if (result && !result.error && !result.progress) resolve(result);
      else reject(new ApiError({ error: "The server failed on this file.", ...result }, request.status));
    };
    request.onerror = () => reject(new Error(CONNECTION_ERROR_MESSAGE));
    request.onabort = () => reject(signal.reason);
    signal.onabort = () => request.abort();
    request.open("POST", path);
    for (const [name, value] of Object.entries(getAuthorizationHeaders())) request.setRequestHeader(name, value);
    request.send(buildFormData(fields));
  });
}

/**
 * @param {Blob} blob
 * @param {string} fileName
 */
export function saveBlob(blob, fileName) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Save an attachment under the name in its Content-Disposition header, and return that name.
 * @param {Response} response
 */
export async function saveResponse(response) {
  const fileName = decodeURIComponent(response.headers.get("content-disposition")?.split("''")[1] ?? "download");
  saveBlob(await response.blob(), fileName);
  return fileName;
}
