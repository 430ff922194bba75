// Building the page. Strings only ever become text nodes, so a user's names cannot become markup.

/** @typedef {Node | string | false | null | undefined | Content[]} Content */

const TOAST_MILLISECONDS = 8000;
let toastTimer = 0;

/** @template {HTMLElement} T @param {new () => T} kind @returns {(id: string) => T} */
const finder = (kind) => (id) => {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new TypeError(`the page has no ${kind.name} #${id}`);
};

export const byId = finder(HTMLElement);
export const buttonById = finder(HTMLButtonElement);
export const dialogById = finder(HTMLDialogElement);
export const fieldsetById = finder(HTMLFieldSetElement);
export const formById = finder(HTMLFormElement);
export const inputById = finder(HTMLInputElement);

/** @param {ParentNode} parent @returns {(HTMLInputElement | HTMLSelectElement)[]} */
export const fieldsOf = (parent) => [...parent.querySelectorAll("input"), ...parent.querySelectorAll("select")];

/**
 * `on…` attributes are listeners, `--…` are CSS variables, and those that are false or null are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | false | null | undefined | (() => void)>} attributes
 * @param {Content[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, `${value}`);
    else if (value !== false && value != null) node.setAttribute(name, `${value}`);
  }
  node.append(...present(children));
  return node;
}

/** @param {Content} content @returns {(Node | string)[]} */
const present = (content) => (Array.isArray(content) ? content.flatMap(present) : content ? [content] : []);

/**
 * Replace the children only if they differ, and give the focus back to the control with the same id.
 * @param {HTMLElement} parent @param {Content[]} children
 */
export function fill(parent, ...children) {
  const wanted = element("div", {}, ...children).childNodes;
  const shown = parent.childNodes;
  if (wanted.length === shown.length && [...wanted].every((node, at) => node.isEqualNode(shown[at]))) return;
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  parent.replaceChildren(...wanted);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {string[]} headings @param {Content[][]} rows */
export function table(headings, rows) {
  const head = headings.map((heading) => element("th", { scope: "col" }, heading));
  const body = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, body));
}

/** @param {string} text @param {string} tone */
export const badge = (text, tone) => element("span", { class: `badge ${tone}` }, text);
export const placeholder = (/** @type {string} */ text) => element("p", { class: "placeholder" }, text);
export const small = (/** @type {Content} */ content) => content && element("small", { class: "soft" }, content);

/** @param {string} text */
export function toast(text) {
  fill(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MILLISECONDS);
}

/**
 * Ask in a dialog, and resolve to whether the user agreed.
 * @param {string} title @param {string} action @param {(Node | string)[]} body
 * @returns {Promise<boolean>}
 */
export function confirmed(title, action, ...body) {
  const dialog = dialogById("confirm");
  fill(byId("confirm-title"), title);
  fill(byId("confirm-yes"), action);
  byId("confirm-body").replaceChildren(...body);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
