// Runs on the audio thread, and posts the microphone's samples as 16-bit chunks.

const CHUNKS_PER_SECOND = 30;

class PcmProcessor extends AudioWorkletProcessor {
  #chunk = new Int16Array(Math.round(sampleRate / CHUNKS_PER_SECOND));
  #sampleCount = 0;

  /** @param {Float32Array[][]} inputs */
  process([channels]) {
    for (const sample of channels[0] ?? []) {
      this.#chunk[this.#sampleCount++] = 32767 * Math.max(-1, Math.min(sample, 1));
      if (this.#sampleCount === this.#chunk.length) {
        this.port.postMessage(this.#chunk);
        this.#sampleCount = 0;
      }
    }
    return true;
  }
}

registerProcessor("pcm", PcmProcessor);
