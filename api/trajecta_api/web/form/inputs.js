// The controls for plain values. An offer is a `value` with its `label` and perhaps a `note`.
import { h } from "../dom.js";
import { isObject } from "./schema.js";
import { Unreadable, asText, readList, readValue } from "./typing.js";

const FEW = 24;  // boxes, beyond which they can be filtered
const filters = new Map();

/** `options` are pairs of a label and what choosing it does. */
export function menu(attributes, options, chosen) {
  return h("select", { ...attributes, value: String(chosen), onchange: ({ target }) => options[target.value][1]() },
    options.map(([label], at) => h("option", { value: String(at) }, label)));
}

export function picker(slot, offers, blank, attributes) {
  const known = withChosen(offers, slot.shown == null || slot.shown === "" ? [] : [slot.shown]);
  const options = known.map(({ value, label, note }) => [note ? `${label} (${note})` : label, () => slot.set(value)]);
  const chosen = known.findIndex(each => each.value === slot.shown);
  return menu(attributes, [[blank.label, () => slot.set(blank.value)], ...options], chosen + 1);
}

export function textBox(slot, { kind, types, takesOne }, attributes) {
  const oninput = ({ target }) => {
    const value = (kind === "list" ? readList : readValue)(target.value, types);
    slot.set(takesOne && value?.length === 1 ? value[0] : value);
  };
  return h("input", { ...attributes, type: "text", autocomplete: "off", value: asText(slot.value), placeholder: asText(slot.fallback), oninput });
}

/** A box for each of a fixed number of values. An empty one is null. */
export function tuple(slot, { length, types }, title) {
  const values = Array.from({ length }, (_, at) => slot.shown?.[at] ?? null);
  return h("div.row", {}, values.map((value, at) => h("input", {
    type: "text",
    "aria-label": `${title} ${at + 1}`,
    value: asText(value),
    oninput({ target }) {
      const changed = values.with(at, readValue(target.value, types) ?? null);
      slot.set(changed.every(each => each === null) ? undefined : changed);
    },
  })));
}

/** An item that has options is an object, whose first value is its name. */
export const nameOf = item => (isObject(item) ? Object.values(item)[0] : item);

export function tickBoxes(slot, offers, { title, "x-is_ordered": isOrdered }, redraw) {
  const items = slot.shown instanceof Unreadable ? [] : [slot.shown ?? []].flat();
  const known = withChosen(offers, items.map(nameOf)), filter = filters.get(slot.path) ?? "";
  const box = ({ value, label, note }) => {
    const others = items.filter(item => String(nameOf(item)) !== String(value)), checked = others.length < items.length;
    const onchange = () => slot.set(checked ? others : [...items, value]);
    const place = isOrdered && checked && h("strong", {}, ` ${items.indexOf(value) + 1} of ${items.length}`);
    const isShown = checked || known.length <= FEW || label.toLowerCase().includes(filter.toLowerCase());
    return isShown && h("label", { id: `${slot.id}-${encodeURIComponent(value)}` }, h("input", { type: "checkbox", checked, onchange }), label, place, note && h("span.note", {}, ` (${note})`));
  };
  const oninput = ({ target }) => {
    filters.set(slot.path, target.value);
    redraw();
  };
  return [
    known.length > FEW && h("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}`, value: filter, oninput }),
    h("div.choices", {}, known.length ? known.map(box) : h("span.note", {}, "Nothing to choose from yet.")),
    isOrdered && items.length > 1 && h("p.asks", {}, `Check the order: ${items.join(" → ")}.`),
  ];
}

/** What is chosen stays in sight, also if the data no longer offers it. */
function withChosen(offers, chosen) {
  const missing = chosen.filter(value => !offers.some(each => String(each.value) === String(value)));
  return [...offers, ...missing.map(value => ({ value, label: String(value), note: typeof value === "string" && "not offered here" }))];
}
