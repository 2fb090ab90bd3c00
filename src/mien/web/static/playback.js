// Playback of a stored recording, from its attached file or from the served directory.

/** @import { StoredView } from "./types.d.ts" */
import { loadMedia, unloadMedia } from "../timeline/player.js";
import { buildFormData, getRecordingPath, getToken, sendRequest } from "./api.js";
import { getElement } from "./elements.js";
import { attachedFiles } from "./local-files.js";
import { getErrorMessage } from "./status.js";

/** @param {string} message An empty string hides the notice. */
function showNotice(message) {
  Object.assign(getElement("playback-notice"), { textContent: message, hidden: !message });
}

export class Playback {
  #transcoding = new AbortController();
  #player;

  /** @param {HTMLVideoElement} player */
  constructor(player) {
    this.#player = player;
  }

  /** @param {StoredView} view */
  loadRecording({ id, is_in_directory }) {
    this.unloadRecording();
    const url = `${getRecordingPath(id, "/media")}?${new URLSearchParams({ token: getToken() })}`;
    const source = attachedFiles.get(id) ?? (is_in_directory ? url : null);
    getElement("attachment").hidden = source !== null;
    if (source) loadMedia(this.#player, source, () => this.#loadTranscodedAudio(id));
  }

  unloadRecording() {
    this.#transcoding.abort();
    unloadMedia(this.#player);
    showNotice("");
  }

  /**
   * Play the server's conversion of a file that the browser cannot decode.
   * @param {string} id
   */
  async #loadTranscodedAudio(id) {
    this.#transcoding = new AbortController();
    const { signal } = this.#transcoding;
    const file = attachedFiles.get(id);
    showNotice("Converting the audio for playback\u2026");
    try {
      const form = buildFormData([["file", file ?? ""]]);
      const response = await sendRequest("POST", getRecordingPath(id, "/audio"), { form, signal });
      loadMedia(this.#player, await response.blob(), showNotice);
      showNotice("");
    } catch (error) {
      if (!signal.aborted) showNotice(`This file cannot be played: ${getErrorMessage(error)}`);
    }
  }
}
