// Reading a spec's JSON schema: which forms a field's value can take, and what its names mean.

const SCALARS = ["integer", "number", "string"];
const isScalar = variant => SCALARS.includes(variant.type) && !wordsOf(variant).length;
const wordsOf = variant => variant.enum ?? ("const" in variant ? [variant.const] : []);
export const isObject = value => value?.constructor === Object;
export const areEqual = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Schema {
  constructor(forms, analysis) {
    this.root = forms.analyses[analysis];
    this.jargon = forms.jargon;
    this.labels = { ...forms.labels, ...forms.jargon };
  }

  /** A value's name in words. */
  label(word) {
    if (Object.hasOwn(this.labels, word)) return this.labels[word];
    return String(word).replaceAll("_", " ").replace(/^./, letter => letter.toUpperCase());
  }

  variants(schema) {
    if (schema.$ref) return this.variants(this.root.$defs[schema.$ref.split("/").pop()]);
    const members = schema.anyOf ?? schema.oneOf;
    return members ? members.flatMap(each => this.variants(each)) : [schema];
  }

  /** The `words` that it can be, whether it can be null, and the `shapes` of its other values. */
  formsOf(schema) {
    const variants = this.variants(schema), scalars = variants.filter(isScalar);
    const members = variants.filter(each => each.properties);
    const lists = variants.filter(each => each.type === "array").map(each => this.#listShape(each, scalars.length > 0));
    const shapes = [
      scalars.length > 0 && !lists.some(each => each.takesOne) && { kind: "scalar", types: scalars.map(each => each.type) },
      variants.some(each => each.type === "boolean") && { kind: "boolean" },
      ...lists,
      members.length > 0 && { kind: "group", members },
      ...variants.filter(each => each.type === "object" && !each.properties).map(each => ({ kind: "map", values: each.additionalProperties })),
    ];
    return { words: variants.flatMap(wordsOf), isNullable: variants.some(each => each.type === "null"), shapes: shapes.filter(Boolean) };
  }

  #listShape({ items, minItems, maxItems }, besideScalar) {
    const variants = this.variants(items), types = variants.filter(isScalar).map(each => each.type);
    if (minItems && minItems === maxItems) return { kind: "tuple", length: minItems, types };
    if (variants.every(each => wordsOf(each).length)) return { kind: "list", words: variants.flatMap(wordsOf), types: ["string"] };
    if (!types.length) return { kind: "cards", items, fewest: minItems ?? 0 };
    // One value stands for a list of one, unless a count and a list of numbers mean different things.
    const takesOne = besideScalar && (types.includes("integer") || types.includes("string"));
    return { kind: "list", types, takesOne, mayBeEmpty: !minItems, detailed: variants.find(each => each.properties) };
  }

  /** Of several kinds of group, the field whose value says which it is. */
  tagOf(members) {
    return members.length > 1 && Object.keys(members[0].properties).find(name => members.every(each => "const" in (each.properties[name] ?? {})));
  }

  memberOf(members, value) {
    const tag = this.tagOf(members);
    return members.find(({ properties }) => !tag || properties[tag].const === (value?.[tag] ?? properties[tag].default)) ?? members[0];
  }

  /** Only what differs from the defaults, and has a field in the form. */
  withoutDefaults(value, schema = this.root) {
    const { shapes } = this.formsOf(schema), shape = kind => shapes.find(each => each.kind === kind);
    if (Array.isArray(value)) {
      const items = shape("cards")?.items ?? shape("list")?.detailed;
      return value.map(each => (items ? this.withoutDefaults(each, items) : each));
    }
    if (!isObject(value)) return value;
    const entries = Object.entries(value);
    if (!shape("group")) return Object.fromEntries(entries.map(([key, each]) => [key, this.withoutDefaults(each, shape("map").values)]));
    const { properties } = this.memberOf(shape("group").members, value);
    const changed = entries.filter(([name, each]) => properties[name] && !areEqual(each, properties[name].default));
    return Object.fromEntries(changed.map(([name, each]) => [name, this.withoutDefaults(each, properties[name])]));
  }

  /** A spec's settings as pairs of a title and words. */
  settings(value, schema = this.root) {
    const { properties } = this.memberOf(this.variants(schema).filter(each => each.properties), value);
    return Object.entries(properties).filter(([name]) => name in value).map(([name, field]) => [field.title, this.#inWords(value[name], field)]);
  }

  #inWords(value, schema) {
    const { shapes, words } = this.formsOf(schema), shape = kind => shapes.find(each => each.kind === kind);
    if (value === null) return schema["x-null"] ?? "no";
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (Array.isArray(value)) {
      const { items } = this.variants(schema).find(each => each.type === "array");
      return value.map(each => this.#inWords(each, items)).join(shape("cards") ? "; " : ", ") || "none";
    }
    if (!isObject(value)) return words.includes(value) ? this.label(value) : String(value);
    const pairs = shape("group") ? this.settings(value, schema) : Object.entries(value).map(([key, each]) => [key, this.#inWords(each, shape("map").values)]);
    return pairs.map(pair => pair.join(": ")).join(" · ") || "as by default";
  }

  /** A message or description from the API, with its names of fields and values as the form has them. */
  reworded(text) {
    const fields = [this.root, ...Object.values(this.root.$defs)].flatMap(each => Object.entries(each.properties ?? {}));
    const titles = new Map(fields.reverse().map(([name, field]) => [name, field.title]));
    const words = new Set([...Object.keys(this.jargon), ...fields.flatMap(([, field]) => this.formsOf(field).words)]);
    const plain = text.replace(/, as in ("\w+": )?\{.*?\}(?=[,.])/g, "").replace(/ with "\w+": \{.*?\}/g, "").replace(/; null [^.]*/, "");
    // What stands in single quotes is the user's own.
    return plain.replace(/(?<!\w)'[^']*'|`([^`]+)`|\b(?:\w+\.)?([a-z]+(?:_[a-z]+)+)\b|\b[a-z]+\b/g, (whole, marked, joined) => {
      const name = marked ?? joined;
      if (!name) return Object.hasOwn(this.jargon, whole) ? this.jargon[whole] : whole;
      return titles.has(name) ? `“${titles.get(name)}”` : words.has(name) ? `“${this.label(name)}”` : marked ? `“${marked}”` : whole;
    });
  }
}
