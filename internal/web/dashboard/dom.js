// Changes the page. Data enters it only as text, and the server's policy forbids any other way.

/**
 * @template {Element} T
 * @param {string} selector @param {new () => T} type @param {ParentNode} within
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} selector @param {ParentNode} within */
export const element = (selector, within = document) => find(selector, HTMLElement, within);

/**
 * Leaves unchanged text alone, so that it stays selected and is not read aloud again.
 * @param {Record<string, string>} bySelector @param {ParentNode} within
 */
export function setTexts(bySelector, within = document) {
  for (const [selector, text] of Object.entries(bySelector)) {
    const target = element(selector, within);
    if (target.textContent !== text) target.textContent = text;
  }
}

/** @param {string} selector @param {boolean} visible @param {ParentNode} within */
export function show(selector, visible, within = document) {
  element(selector, within).hidden = !visible;
}

/**
 * Gives a list one row for each value. A value keeps its row, and so the keyboard's focus, as it moves.
 * @template T
 * @param {string} selector @param {string} template @param {T[]} values
 * @param {(value: T) => string} keyOf @param {(row: HTMLElement, value: T) => void} fill
 */
export function setRows(selector, template, values, keyOf, fill) {
  const list = element(selector);
  const focused = document.activeElement;
  const old = new Map([...list.children].map((row) => [row.getAttribute("data-key"), row]));
  const rows = values.map((value) => {
    const row = old.get(keyOf(value)) ?? find(template, HTMLTemplateElement).content.firstElementChild?.cloneNode(true);
    if (!(row instanceof HTMLElement)) throw new Error(`${template} holds no row`);
    row.dataset.key = keyOf(value);
    fill(row, value);
    return row;
  });
  if (rows.length === list.children.length && rows.every((row, i) => row === list.children[i])) return;
  list.replaceChildren(...rows);
  if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
}
