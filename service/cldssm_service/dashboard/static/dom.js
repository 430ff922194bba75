// Building the page. Strings only ever become text nodes, so a user's names cannot become markup.

const TOAST_MILLISECONDS = 8000;
let toastTimer;

export const byId = (id) => document.getElementById(id);

/** `on…` attributes are listeners, `--…` are CSS variables, and those that are false or null are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat().filter((child) => child !== false && child != null);

/** Replace the children only if they differ, and give the focus back to the control with the same id. */
export function fill(parent, ...children) {
  const wanted = element("div", {}, ...children).childNodes;
  const shown = parent.childNodes;
  if (wanted.length === shown.length && [...wanted].every((node, at) => node.isEqualNode(shown[at]))) return;
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...wanted);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

export function table(headings, rows) {
  const head = element("tr", {}, headings.map((heading) => element("th", { scope: "col" }, heading)));
  const body = rows.map((cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

export const badge = (text, tone) => element("span", { class: `badge ${tone}` }, text);
export const placeholder = (text) => element("p", { class: "placeholder" }, text);

export function toast(text) {
  fill(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MILLISECONDS);
}

/** Ask in a dialog, and resolve to whether the user agreed. */
export function confirmed(title, action, ...body) {
  const dialog = byId("confirm");
  fill(byId("confirm-title"), title);
  fill(byId("confirm-yes"), action);
  byId("confirm-body").replaceChildren(...body);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
