// The form of a spec, made from its schema. It knows no option by name.
import { button, h } from "../dom.js";
import { menu, nameOf, picker, textBox, tickBoxes, tuple } from "./inputs.js";
import { isObject } from "./schema.js";
import { Slot } from "./slot.js";
import { Unreadable } from "./typing.js";

const SHAPES = {
  scalar: { label: "A number", empty: "", holds: value => !Array.isArray(value) && !isObject(value) },
  boolean: { label: "Yes or no", empty: false, holds: value => typeof value === "boolean" },
  list: { label: "A list", empty: [], holds: (value, shape) => Array.isArray(value) || (shape.takesOne && !isObject(value)) },
  tuple: { label: "These values", empty: [], holds: Array.isArray },
  cards: { label: "A list", empty: [], holds: Array.isArray },
  group: { label: "These settings", empty: {}, holds: isObject },
  map: { label: "Separately for each", empty: {}, holds: isObject },
};

const setAside = new Map();
addEventListener("hashchange", () => setAside.clear());

export class Form {
  #paths = [];
  #marked;

  /**
   * `offers` are by kind, `facts` are about the data, and `defaults` replace the schema's. `upload`
   * gives a control that adds a dataset and puts it in a slot.
   */
  constructor(schema, { offers, facts, defaults, problem, redraw, upload }) {
    Object.assign(this, { schema, offers, facts, defaults, problem, redraw, upload });
  }

  view(spec, change) {
    const draw = () => this.#fields(new Slot("", spec, undefined, change), this.schema.root);
    const view = draw();
    // A problem goes beside the innermost field that it is about.
    this.#marked = this.#paths.filter(path => this.#concerns(path)).sort((a, b) => b.length - a.length)[0];
    return this.#marked ? draw() : view;
  }

  #concerns(path) {
    return `${this.problem?.field}.`.startsWith(`${path}.`);
  }

  /** The few that matter most come first. The rest is folded away: by section, or in a group all together. */
  #fields(slot, { properties, required = [] }, ...leading) {
    const sections = new Map([["", []]]);
    for (const [name, field] of Object.entries(properties)) {
      const fallback = (slot.path ? undefined : this.defaults[name]) ?? field.default;
      const own = slot.field(name, this.schema.withoutDefaults(fallback, field));
      if ("const" in field || !this.#applies(own, field, slot, properties)) continue;
      const section = required.includes(name) ? "" : slot.path && field["x-section"] ? "More" : field["x-section"];
      sections.set(section, [...sections.get(section) ?? [], [own, field]]);
    }
    const views = fields => fields.map(([own, field]) => this.#field(own, field));
    const [[, first], ...others] = sections;
    const folded = others.map(([title, fields]) => {
      const open = fields.some(([own]) => this.#concerns(own.path));
      const changed = fields.filter(([own]) => own.value !== undefined).length;
      const summary = h("summary", {}, title, changed > 0 && h("span.note", {}, ` ${changed} set`));
      return h(slot.path ? "details" : "details.section", { id: `${slot.id}-${title}`, open }, summary, h("div.fields", {}, views(fields)));
    });
    return [h("div.fields", {}, leading, views(first)), folded];
  }

  #applies(slot, field, parent, siblings) {
    if (slot.value !== undefined || this.#concerns(slot.path)) return true;
    const chosen = Object.entries(siblings).map(([name, each]) => parent.field(name, each.default).shown);
    const isForNothing = field["x-keys"] === "chosen" && !field.anyOf && !this.offers.chosen.length;
    const suitsTheData = !field["x-only"] || this.facts.includes(field["x-only"]);
    return suitsTheData && !isForNothing && (field["x-distances"]?.some(each => chosen.includes(each)) ?? true);
  }

  #field(slot, field) {
    this.#paths.push(slot.path);
    if (slot.path === this.#marked) this.markedTitle = field.title;
    const isMarked = slot.path === this.#marked;
    const attributes = { id: slot.id, "aria-describedby": isMarked ? "problem" : `${slot.id}-about`, "aria-invalid": isMarked };
    const about = h("p.note", { id: `${slot.id}-about` }, this.schema.reworded(field.description ?? ""));
    const problem = isMarked && h("p.asks", { id: "problem" }, this.problem.detail);
    const { words, shapes, isNullable } = this.schema.formsOf(field), kind = words.length || shapes.length > 1 ? "several" : shapes[0].kind;
    const tick = (checked, onchange) => h("label", {}, h("input", { ...attributes, type: "checkbox", checked, onchange }), field.title);
    const wrapper = { id: `${slot.id}-field` };

    if (kind === "boolean") return h("div.field.wide", wrapper, tick(slot.shown, () => slot.set(!slot.shown)), about, problem);
    if (kind === "group" && isNullable && !field["x-is_needed"]) {
      const toggle = () => slot.set(slot.shown ? (slot.fallback ? null : undefined) : {});
      return h("div.field.wide", wrapper, tick(Boolean(slot.shown), toggle), about, problem, slot.shown && this.#control(slot, field, field, {}));
    }
    const control = [this.#control(slot, field, field, attributes)].flat();
    if (control[0].attributes?.id === slot.id) {
      return h("div.field", { ...wrapper, class: control.length > 1 ? "field wide" : "field" }, h("label", { for: slot.id }, field.title), control, about, problem);
    }
    return h("fieldset.field.wide", wrapper, h("legend", {}, field.title), about, problem, control);
  }

  /** `field` has the hints, which also hold for the items and values within it. */
  #control(slot, schema, field, attributes) {
    const { words, shapes, isNullable } = this.schema.formsOf(schema), [only] = shapes;
    const takesNull = isNullable && !field["x-is_needed"];
    const isNullApart = takesNull && (only?.mayBeEmpty || (field["x-null"] && !this.offers[field["x-offers"]]));
    if (!words.length && shapes.length === 1 && !isNullApart) return this.#shape(slot, only, field, attributes, takesNull);

    const value = slot.shown, isWord = words.includes(value);
    const shape = value == null || isWord ? undefined
      : shapes.find(each => (value instanceof Unreadable ? ["scalar", "list"].includes(each.kind) : SHAPES[each.kind].holds(value, each)));
    const nothing = takesNull && slot.fallback !== null ? null : undefined;
    const hasBlank = takesNull || slot.fallback === undefined;
    const options = [
      ...(hasBlank ? [[field["x-null"] ?? (takesNull ? "Not set" : field["x-keys"] ? "None" : "Choose…"), () => slot.set(nothing)]] : []),
      ...words.map(word => [this.schema.label(word), () => slot.set(word)]),
      ...shapes.map(each => [SHAPES[each.kind].label, () => this.#reshape(slot, shape, each)]),
    ];
    const chosen = shape ? words.length + shapes.indexOf(shape) : words.indexOf(value);
    const isDefault = slot.value === undefined;
    // An emptied box must not fall back to a default of another shape.
    const inner = new Slot(slot.path, isDefault && shape?.kind !== "cards" ? undefined : value, isDefault ? value : undefined,
      changed => slot.set(changed === undefined ? SHAPES[shape.kind].empty : changed));
    const within = shape && this.#shape(inner, shape, field, { "aria-label": `${field.title}: value` }, false);
    return [menu(attributes, options, chosen + Number(hasBlank)), ...[within || []].flat()];
  }

  /** What a shape held comes back with it. Listed names become the keys of groups of settings. */
  #reshape(slot, from, { kind, values }) {
    setAside.set(`${slot.path} ${from?.kind}`, slot.shown);
    const keepsNames = kind === "map" && Array.isArray(slot.shown) && this.schema.formsOf(values).shapes[0]?.kind === "group";
    const fresh = keepsNames ? Object.fromEntries(slot.shown.map(name => [name, {}])) : SHAPES[kind].empty;
    slot.set(setAside.get(`${slot.path} ${kind}`) ?? fresh);
  }

  #shape(slot, shape, field, attributes, takesNull) {
    const offers = shape.words?.map(value => ({ value, label: this.schema.label(value) })) ?? this.offers[field["x-offers"]];
    switch (shape.kind) {
      case "group": return h("div.nested", {}, this.#group(slot, shape.members));
      case "cards": return this.#cards(slot, shape, field);
      case "map": return this.#map(slot, shape, field);
      case "tuple": return tuple(slot, shape, field.title);
      case "list": return offers ? this.#choices(slot, shape, offers, field) : textBox(slot, shape, attributes);
    }
    if (!offers) return textBox(slot, shape, attributes);
    const blank = { label: field["x-null"] ?? (takesNull ? "Not set" : "Choose…"), value: takesNull && slot.fallback ? null : undefined };
    const control = picker(slot, offers, blank, attributes);
    return field["x-offers"] === "datasets" ? [control, this.upload(slot)].flat() : control;
  }

  #group(slot, members) {
    const member = this.schema.memberOf(members, slot.shown), tag = this.schema.tagOf(members);
    if (!tag) return this.#fields(slot, member);
    const options = members.map(({ properties }) => [this.schema.label(properties[tag].const), () => {
      const shared = Object.entries(slot.shown ?? {}).filter(([name]) => name in properties);
      slot.set({ ...Object.fromEntries(shared), [tag]: properties[tag].const });
    }]);
    const { id } = slot.field(tag), label = h("label", { for: id }, member.properties[tag].title);
    return this.#fields(slot, member, h("div.field", {}, label, menu({ id }, options, members.indexOf(member))));
  }

  /** Each chosen name may have options of its own. */
  #choices(slot, { detailed }, offers, field) {
    const optionsOf = (item, at) => {
      const [key] = detailed.required, { [key]: _, ...properties } = detailed.properties;
      const own = slot.item(at);
      own.value = isObject(item) ? item : { [key]: item };
      const fields = Object.entries(properties).map(([name, each]) => this.#field(own.field(name, each.default), each));
      return h("details", { id: `${slot.id}-options-${nameOf(item)}` }, h("summary.note", {}, `Options for ${nameOf(item)}`), h("div.fields.nested", {}, fields));
    };
    return [...tickBoxes(slot, offers, field, this.redraw), detailed && slot.shown?.map(optionsOf)].map(each => each || []);
  }

  #cards(slot, { items, fewest }, field) {
    const values = slot.shown ?? [], { shapes: [shape], words } = this.schema.formsOf(items);
    const card = (_, at) => {
      const own = slot.item(at), attributes = { "aria-label": `${field.title} ${at + 1}` };
      const remove = values.length > fewest && button("Remove", () => slot.set(values.toSpliced(at, 1)), ".small");
      return h("div.card", {}, shape.kind === "group" ? this.#group(own, shape.members) : this.#control(own, items, field, attributes), remove);
    };
    return [h("div", {}, values.map(card)), button("Add another", () => slot.set([...values, words[0] ?? SHAPES[shape.kind].empty]), ".small")];
  }

  #map(slot, { values }, field) {
    const entries = Object.entries(slot.shown ?? {}), keys = this.offers[field["x-keys"]];
    const hints = { ...field, "x-offers": field["x-keys"] && field["x-offers"], "x-null": field["x-keys"] ? undefined : field["x-null"] };
    const control = key => this.#control(slot.field(key), values, hints, { "aria-label": `${field.title}: ${key}` });
    if (field["x-keys"] === "chosen") {
      const names = new Set([...keys.map(each => each.value), ...entries.map(([key]) => key)]);
      return h("div", {}, [...names].map(key => h("div.row", { id: slot.field(key).id }, h("span", {}, key), h("div", {}, control(key)))));
    }
    const empty = SHAPES[this.schema.formsOf(values).shapes[0].kind].empty;
    const card = ([key, value], at) => {
      const rename = changed => (changed !== key && Object.hasOwn(slot.shown, changed) ? this.redraw() : slot.set(Object.fromEntries(entries.with(at, [changed, value]))));
      const attributes = { "aria-label": `${field.title}: name` }, free = keys?.filter(each => each.value === key || !Object.hasOwn(slot.shown, each.value));
      // A typed name counts once it is finished: on its way it could pass through another's.
      const name = keys ? picker(new Slot("", key, undefined, rename), free, { label: "Choose…", value: "" }, attributes)
        : h("input", { ...attributes, type: "text", placeholder: "Name", value: key, onchange: ({ target }) => rename(target.value.trim()) });
      const own = slot.field(key);
      const kept = new Slot(own.path, own.value, undefined, changed => own.set(changed === undefined ? empty : changed));
      return h("div.card", {},
        h("div.row", {}, name, button("Remove", () => own.set(undefined), ".small")),
        this.#control(kept, values, hints, { "aria-label": `${field.title}: ${key}` }));
    };
    return [h("div", {}, entries.map(card)), button("Add one", () => slot.field("").set(empty), ".small")];
  }
}
