// Views describe their elements with `h`, and `render` changes only what differs. So focus, open
// menus and half-typed text survive a redraw. Strings become text, and never markup.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** `name` is a tag with any classes, such as "p.note". Children that are false or null are left out. */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return { tag, attributes: { class: classes.join(" ") || null, ...attributes }, children };
}

export function render(parent, ...children) {
  const wanted = children.flat(Infinity).filter(each => each || each === 0);
  const unused = [...parent.childNodes];
  const nodes = wanted.map(each => {
    const at = unused.findIndex(node => described.get(node)?.key === keyOf(each));
    return at < 0 ? create(each, parent) : unused.splice(at, 1)[0];
  });
  for (const node of unused) node.remove();
  nodes.forEach((node, at) => {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
    update(node, wanted[at]);
  });
}

const keyOf = ({ tag, attributes }) => (tag ? `${tag} ${attributes.id ?? attributes.class}` : "text");

function create({ tag }, parent) {
  if (!tag) return new Text();
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  return isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, wanted) {
  const before = described.get(node)?.attributes ?? {};
  described.set(node, { key: keyOf(wanted), attributes: wanted.attributes });
  if (!wanted.tag) {
    if (node.data !== String(wanted)) node.data = wanted;
    return;
  }
  const { value, checked, open, ...attributes } = wanted.attributes;
  for (const name in { ...before, ...attributes }) {
    const now = attributes[name];
    if (name.startsWith("on")) node[name] = now;
    else if (now === before[name] || ["value", "checked", "open"].includes(name)) continue;
    else if (now == null || now === false) node.removeAttribute(name);
    else node.setAttribute(name, now);
  }
  render(node, wanted.children);
  const isTypedIn = node === document.activeElement && node.matches("input");
  if (value !== undefined && !isTypedIn) node.value = value;
  if (checked !== undefined) node.checked = checked;
  if (open && !before.open) node.open = true;  // only the user closes a section
}

export const button = (label, onclick, classes = "") => h(`button${classes}`, { type: "button", onclick }, label);
export const panel = (title, ...children) => h("section.panel", {}, title && h("h2", {}, title), children);
export const fails = problem => problem && h("p.fails", { role: "alert" }, problem.detail ?? String(problem));
export const when = time => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export function table(titles, rows) {
  const row = (cells, tag) => h("tr", {}, cells.map(cell => h(tag, {}, cell)));
  return h("div.scroll", { tabindex: 0 }, h("table", {}, h("thead", {}, row(titles, "th")), h("tbody", {}, rows.map(cells => row(cells, "td")))));
}

/** Resolves to null if the user backs out, and otherwise to whether the `also` box is ticked. */
export function confirmed({ title, text, action, also }) {
  const dialog = document.querySelector("dialog");
  dialog.replaceChildren();
  render(dialog, h("form", { method: "dialog" },
    h("h2", { id: "question" }, title),
    h("p", {}, text),
    also && h("label", {}, h("input", { type: "checkbox", checked: also.isTicked }), also.label),
    h("div.buttons", {}, h("button", { value: "", autofocus: true }, "Go back"), h("button.danger.main", { value: "yes" }, action)),
  ));
  dialog.setAttribute("aria-labelledby", "question");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => {
    dialog.onclose = () => resolve(dialog.returnValue ? Boolean(dialog.querySelector("input")?.checked) : null);
  });
}
