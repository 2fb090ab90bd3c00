// Capture from the microphone and the camera.

import { createElement } from "../timeline/dom.js";
import { encodeWav } from "./wav.js";

const FRAME_WIDTH = 640;
const LOSSLESS_AUDIO_VIDEO_TYPE = "video/webm;codecs=vp8,pcm";

/**
 * @param {Error} error From getUserMedia.
 * @param {string} device
 */
function describeDeviceError(error, device) {
  switch (error.name) {
    case "NotAllowedError":
      return `The browser denied access to the ${device}. Allow it in the address bar, and try again.`;
    case "NotFoundError":
      return `No ${device} was found.`;
    case "NotReadableError":
      return `The ${device} cannot be opened. Another program may be using it.`;
    default:
      return `The ${device} failed: ${error.message}`;
  }
}

/** @param {{ usesCamera: boolean }} options */
export async function openDevices({ usesCamera }) {
  if (!navigator.mediaDevices) throw new Error("Browsers grant microphone access only to localhost and to HTTPS pages.");
  // These filters change loudness and timbre, which are features of the model.
  const audio = { channelCount: 1, autoGainControl: false, echoCancellation: false, noiseSuppression: false };
  return navigator.mediaDevices.getUserMedia({ audio, video: usesCamera && { width: FRAME_WIDTH } }).catch((error) => {
    throw new Error(describeDeviceError(error, usesCamera ? "microphone or camera" : "microphone"));
  });
}

/** @param {MediaStream} stream */
export function closeDevices(stream) {
  for (const track of stream.getTracks()) track.stop();
}

/**
 * Return `prefix` followed by the local date and time.
 * @param {string} prefix
 */
export function buildCaptureName(prefix) {
  return `${prefix} ${new Date().toLocaleString("sv").replaceAll(":", "-")}`;
}

/**
 * Call `onChunk` with the 16-bit samples of `stream`, until `context` is closed.
 * @param {AudioContext} context
 * @param {MediaStream} stream
 * @param {(chunk: Int16Array<ArrayBuffer>) => unknown} onChunk
 */
export async function capturePcm(context, stream, onChunk) {
  await context.audioWorklet.addModule("static/pcm-worklet.js");
  const node = new AudioWorkletNode(context, "pcm", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  node.port.onmessage = ({ data }) => onChunk(data);
  context.createMediaStreamSource(stream).connect(node);
}

/**
 * Record the microphone as a WAV file.
 * @param {string} namePrefix
 * @param {number} seconds
 * @param {(remainingSeconds: number) => unknown} onCountdown Called once per second.
 */
export async function recordMicrophone(namePrefix, seconds, onCountdown) {
  const stream = await openDevices({ usesCamera: false });
  const context = new AudioContext();
  /** @type {Int16Array<ArrayBuffer>[]} */
  const chunks = [];
  try {
    await capturePcm(context, stream, (chunk) => chunks.push(chunk));
    for (let remainingSeconds = seconds; remainingSeconds > 0; remainingSeconds--) {
      onCountdown(remainingSeconds);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  } finally {
    context.close();
    closeDevices(stream);
  }
  return encodeWav(chunks, context.sampleRate, `${buildCaptureName(namePrefix)}.wav`);
}

/**
 * Start recording video, with uncompressed audio if the browser supports it.
 * @param {MediaStream} stream
 * @param {string} name File name without its extension.
 * @returns {() => Promise<File>} A function that stops the recording.
 */
export function startVideoRecording(stream, name) {
  const mimeType = MediaRecorder.isTypeSupported(LOSSLESS_AUDIO_VIDEO_TYPE) ? LOSSLESS_AUDIO_VIDEO_TYPE : "";
  const recorder = new MediaRecorder(stream, { mimeType, videoBitsPerSecond: 1_000_000 });
  /** @type {Promise<File>} */
  const file = new Promise((resolve) => {
    recorder.ondataavailable = ({ data }) => {
      resolve(new File([data], `${name}.${data.type.includes("mp4") ? "mp4" : "webm"}`));
    };
  });
  recorder.start();
  return () => {
    recorder.stop();
    return file;
  };
}

/**
 * Return the current frame of `video` as a base64 JPEG.
 * @param {HTMLVideoElement} video
 */
export function captureFrame(video) {
  const scale = Math.min(1, FRAME_WIDTH / video.videoWidth);
  const canvas = createElement("canvas", { width: scale * video.videoWidth, height: scale * video.videoHeight });
  canvas.getContext("2d")?.drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/jpeg", 0.85).split(",")[1];
}
