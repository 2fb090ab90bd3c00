// Playback in a <video> element, which shrinks to its controls for audio.

/**
 * @param {HTMLVideoElement} player
 * @param {Blob | string} source File contents or URL.
 * @param {(message: string) => unknown} onError Called if the browser cannot decode `source`.
 */
export function loadMedia(player, source, onError) {
  URL.revokeObjectURL(player.src);
  player.onloadedmetadata = () => player.classList.toggle("audio-only", !player.videoWidth);
  player.onerror = () => {
    player.hidden = true;
    onError("This browser cannot play that kind of file. The timeline still works.");
  };
  player.src = typeof source === "string" ? source : URL.createObjectURL(source);
  player.hidden = false;
}

/** @param {HTMLVideoElement} player */
export function unloadMedia(player) {
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  player.hidden = true;
}
