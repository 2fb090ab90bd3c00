// DOM helpers. User-supplied text enters a page only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {Node | string | (Node | string)[]} content
 * @param {(event: MouseEvent) => unknown} onClick
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function createButton(content, onClick, properties = {}) {
  return createElement("button", { type: "button", onclick: onClick, ...properties }, ...[content].flat());
}

/**
 * @param {string} text
 * @param {string} [kind] Additional CSS class, such as "error".
 */
export function createNotice(text, kind = "") {
  return createElement("p", { className: `notice ${kind}` }, text);
}

/**
 * @param {string} color
 * @param {string} [width] CSS width. The default is a square.
 */
export function createSwatch(color, width = "") {
  const swatch = createElement("i", { className: "swatch" });
  Object.assign(swatch.style, { backgroundColor: color, width });
  return swatch;
}

/**
 * Return the first element that matches `selector`, and throw unless it is an instance of `elementClass`.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} elementClass
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function queryElement(selector, elementClass, root = document) {
  const element = root.querySelector(selector);
  if (element instanceof elementClass) return element;
  throw new TypeError(`selector "${selector}" must match an ${elementClass.name}, got ${element}`);
}

/**
 * @param {number} value
 * @param {number} minimum
 * @param {number} maximum
 */
export function clamp(value, minimum, maximum) {
  return Math.max(minimum, Math.min(value, maximum));
}
