// A table that sorts by any column. It renders rows in batches, so that its speed does not depend on their number.

import { createButton, createElement } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} getValue Sort key. Missing values sort last.
 * @property {(row: Row) => Node | string} [render] Cell content. The default is the value as text.
 * @property {boolean} [numeric] Align right, and sort in descending order first.
 * @property {string} [description] Tooltip of the header.
 */

const ROW_BATCH_SIZE = 100;

/** Compare strings in natural order, in which "call 2" precedes "call 10". */
export const compareNatural = new Intl.Collator("en", { numeric: true }).compare;

/** @template Row */
export class SortableTable {
  /** @type {Row[]} */
  #rows = [];
  /** The rows in display order. @type {Row[]} */
  sortedRows = [];
  #sortIndex = 0;
  #isDescending = false;
  #rowLimit = ROW_BATCH_SIZE;
  #body = createElement("tbody");
  #moreButton = createButton("", () => this.#showMoreRows());
  #columns;
  #onOpen;
  #headers;

  /**
   * @param {HTMLElement} root Container, whose children are replaced.
   * @param {Column<Row>[]} columns The first is the initial sort key, and its cells are buttons that open the row.
   * @param {{ onOpen: (row: Row) => unknown }} options
   */
  constructor(root, columns, { onOpen }) {
    this.#columns = columns;
    this.#onOpen = onOpen;
    this.#headers = columns.map(({ title, numeric, description = "" }, index) => {
      const button = createButton(title, () => this.#toggleSort(index), { title: description });
      return createElement("th", { scope: "col", className: numeric ? "numeric" : "" }, button);
    });
    const head = createElement("thead", {}, createElement("tr", {}, ...this.#headers));
    const table = createElement("table", { className: "sortable" }, head, this.#body);
    root.replaceChildren(createElement("div", { className: "table-scroller" }, table), this.#moreButton);
    this.#sortRows();
  }

  /** @param {Row[]} rows Rows with equal sort keys keep this order. */
  setRows(rows) {
    this.#rows = rows;
    this.#sortRows();
  }

  /** @param {number} columnIndex */
  #toggleSort(columnIndex) {
    const isSameColumn = columnIndex === this.#sortIndex;
    this.#isDescending = isSameColumn ? !this.#isDescending : Boolean(this.#columns[columnIndex].numeric);
    this.#sortIndex = columnIndex;
    this.#rowLimit = ROW_BATCH_SIZE;
    this.#sortRows();
  }

  #sortRows() {
    const { getValue } = this.#columns[this.#sortIndex];
    const sign = this.#isDescending ? -1 : 1;
    this.sortedRows = this.#rows.toSorted((firstRow, secondRow) => {
      const [first, second] = [getValue(firstRow), getValue(secondRow)];
      if (first == null || second == null) return Number(first == null) - Number(second == null);
      if (typeof first === "number" && typeof second === "number") return sign * (first - second);
      return sign * compareNatural(String(first), String(second));
    });
    for (const header of this.#headers) header.ariaSort = null;
    this.#headers[this.#sortIndex].ariaSort = this.#isDescending ? "descending" : "ascending";
    this.#body.replaceChildren();
    this.#appendRows();
  }

  #showMoreRows() {
    const firstNewIndex = this.#body.rows.length;
    this.#rowLimit *= 2;
    this.#appendRows();
    this.#body.rows[firstNewIndex].querySelector("button")?.focus();
  }

  #appendRows() {
    const rows = this.sortedRows.slice(this.#body.rows.length, this.#rowLimit);
    this.#body.append(...rows.map((row) => this.#createRow(row)));
    const remainingCount = this.sortedRows.length - this.#body.rows.length;
    this.#moreButton.hidden = !remainingCount;
    this.#moreButton.textContent = `Show more (${remainingCount.toLocaleString("en")} remaining)`;
  }

  /** @param {Row} row */
  #createRow(row) {
    const cells = this.#columns.map((column, index) => {
      const content = column.render?.(row) ?? String(column.getValue(row) ?? "");
      // The button gives keyboard access. Its click event bubbles to the row.
      const child = index ? content : createElement("button", { type: "button" }, content);
      return createElement("td", { className: column.numeric ? "numeric" : "" }, child);
    });
    return createElement("tr", { onclick: () => this.#onOpen(row) }, ...cells);
  }
}
