// From what is typed into a box to a spec's value, and back.
import { isObject } from "./schema.js";

/** Stands in the spec for text that is no value, so that nothing runs without it. */
export class Unreadable {
  constructor(text, why) {
    Object.assign(this, { text, why });
  }
}

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const RANGE = /^(\d{1,4})-(\d{1,4})$/;

export function readValue(typed, types) {
  const text = typed.trim().replace("−", "-");
  if (!text) return undefined;
  if (NUMBER.test(text) && types.some(type => type !== "string")) return Number(text);
  return types.includes("string") ? typed.trim() : new Unreadable(typed, "Write a number, with a point for decimals.");
}

/** Such as "0, 6, 12", or "2-6" for whole numbers. */
export function readList(typed, types) {
  if (types.includes("number") && /^[^,]*\d,\d[^,]*$|\d,\d.*[,;] |[,;] .*\d,\d/.test(typed)) {
    return new Unreadable(typed, "Write decimals with a point, and put a space after each comma.");
  }
  const hasWords = types.includes("string");
  const parts = hasWords ? typed.split(/[,;]/) : typed.replace(/\s*(–|to|-(?=\s))\s*/g, "-").split(/[,;\s]/);
  const values = parts.flatMap(part => {
    const [, from, to] = (types.some(type => type !== "string") && part.trim().match(RANGE)) || [];
    const length = to - from + 1;
    return length > 0 ? Array.from({ length }, (_, at) => Number(from) + at) : readValue(part, types) ?? [];
  });
  if (values.some(each => each instanceof Unreadable)) return new Unreadable(typed, "Write numbers with commas between them.");
  return values.length ? values : undefined;
}

export const asText = value => (value instanceof Unreadable ? value.text : [value ?? []].flat().join(", "));

/** The first unreadable text in a spec, as a problem. */
export function unreadableIn(value, path = []) {
  if (value instanceof Unreadable) return { field: path.join("."), detail: value.why };
  const entries = isObject(value) || Array.isArray(value) ? Object.entries(value) : [];
  return entries.map(([key, each]) => unreadableIn(each, [...path, key])).find(Boolean);
}
