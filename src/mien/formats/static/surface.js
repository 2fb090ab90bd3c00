// Drawing primitives for a canvas whose horizontal axis is time.

/** @import { TimeRange } from "./types.d.ts" */
/** @typedef {[left: number, top: number, width: number, height: number]} Rectangle In CSS pixels. */

export class Surface {
  /**
   * Resize and clear `canvas`.
   * @param {HTMLCanvasElement} canvas
   * @param {number} height In CSS pixels.
   * @param {number} start Time at the left edge, in seconds.
   * @param {number} span Visible duration in seconds.
   */
  constructor(canvas, height, start, span) {
    this.width = canvas.clientWidth;
    this.height = height;
    this.start = start;
    this.span = span;
    canvas.style.height = `${height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const style = getComputedStyle(canvas);
    this.theme = {
      text: style.getPropertyValue("--text"),
      muted: style.getPropertyValue("--muted"),
      border: style.getPropertyValue("--border"),
      surface: style.getPropertyValue("--surface"),
      accent: style.getPropertyValue("--accent"),
    };
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = `12px ${style.fontFamily}`;
    this.context.textBaseline = "middle";
  }

  /** @param {number} time */
  timeToX(time) {
    return ((time - this.start) / this.span) * this.width;
  }

  /**
   * @template {TimeRange} T
   * @param {T[]} ranges
   */
  filterVisible(ranges) {
    return ranges.filter((range) => range.end > this.start && range.start < this.start + this.span);
  }

  /** @param {string} text */
  measureWidth(text) {
    return this.context.measureText(text).width;
  }

  /**
   * @param {string} color
   * @param {Rectangle} rectangle
   */
  fillRectangle(color, rectangle, { alpha = 1, radius = 0 } = {}) {
    Object.assign(this.context, { fillStyle: color, globalAlpha: alpha });
    this.context.beginPath();
    this.context.roundRect(...rectangle, radius);
    this.context.fill();
    this.context.globalAlpha = 1;
  }

  /**
   * @param {string} color
   * @param {Rectangle} rectangle
   * @param {number} lineWidth
   * @param {number[]} [dashPattern]
   */
  strokeRectangle(color, rectangle, lineWidth, dashPattern = []) {
    const path = new Path2D();
    path.roundRect(...rectangle, 5);
    this.strokePath(color, path, lineWidth, dashPattern);
  }

  /**
   * @param {string} color
   * @param {Path2D} path
   * @param {number} lineWidth
   * @param {number[]} dashPattern
   */
  strokePath(color, path, lineWidth, dashPattern) {
    Object.assign(this.context, { strokeStyle: color, lineWidth, lineJoin: "round" });
    this.context.setLineDash(dashPattern);
    this.context.stroke(path);
  }

  /**
   * @param {string} text
   * @param {string} color
   * @param {number} left
   * @param {number} centerY
   */
  drawText(text, color, left, centerY) {
    this.context.fillStyle = color;
    this.context.fillText(text, left, centerY);
  }
}
