// Lossless encoding of captured audio.

const BYTES_PER_SAMPLE = 2;

/**
 * Build a mono 16-bit WAV file. Typed arrays are little-endian on every platform that browsers support.
 * @param {Int16Array<ArrayBuffer>[]} chunks
 * @param {number} sampleRate In Hz.
 * @param {string} fileName
 */
export function encodeWav(chunks, sampleRate, fileName) {
  const dataSize = chunks.reduce((size, chunk) => size + chunk.byteLength, 0);
  const header = [
    "RIFF",
    Uint32Array.of(36 + dataSize),
    "WAVEfmt ",
    Uint32Array.of(16), // size of the format chunk
    Uint16Array.of(1, 1), // PCM format tag, channel count
    Uint32Array.of(sampleRate, sampleRate * BYTES_PER_SAMPLE),
    Uint16Array.of(BYTES_PER_SAMPLE, 8 * BYTES_PER_SAMPLE),
    "data",
    Uint32Array.of(dataSize),
  ];
  return new File([...header, ...chunks], fileName, { type: "audio/wav" });
}
