// The WebSocket of a live stream.

/** @import { Timeline, View } from "../timeline/types.d.ts" */
import { ApiError, getToken } from "./api.js";

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function readAsBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/s, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/**
 * Open a stream. `finalTimeline` resolves when the stream ends, and rejects if it fails.
 * @param {Record<string, string>} query
 * @param {File[]} baselineFiles
 * @param {(view: View) => unknown} onView
 */
export async function openStream(query, baselineFiles, onView) {
  const encodedBaselines = await Promise.all(baselineFiles.map(readAsBase64));
  const parameters = new URLSearchParams({ ...query, interim: "true", view: "true", token: getToken() });
  const url = new URL(`v1/stream?${parameters}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  await new Promise((resolve, reject) => {
    socket.onopen = resolve;
    socket.onclose = () => reject(new Error("The server rejected the stream. It may be full or stopped, or an option is invalid."));
  });
  for (const data of encodedBaselines) socket.send(JSON.stringify({ type: "baseline", data }));
  /** @type {Promise<Timeline>} */
  const finalTimeline = new Promise((resolve, reject) => {
    socket.onclose = () => reject(new Error("The connection to the server was lost."));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "view") onView(message);
      else if (message.type === "end") resolve(message.timeline);
      else if (message.type === "error") reject(new ApiError(message));
    };
  });
  return { socket, finalTimeline };
}
