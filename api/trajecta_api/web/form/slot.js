// A place in a spec. The spec holds only what the user has set; elsewhere the `fallback` applies.
import { isObject } from "./schema.js";

export class Slot {
  constructor(path, value, fallback, set) {
    Object.assign(this, { path, value, fallback, set });
  }

  /** The value that the job would get. */
  get shown() {
    return this.value === undefined ? this.fallback : this.value;
  }

  get id() {
    return `field-${encodeURIComponent(this.path)}`;
  }

  /** A field of a group, or a key of a mapping. Setting it to undefined removes it. */
  field(name, fallback) {
    const now = isObject(this.shown) ? this.shown : {};
    return new Slot(this.#below(name), Object.hasOwn(now, name) ? now[name] : undefined, fallback, value => {
      this.set(Object.fromEntries(Object.entries({ ...now, [name]: value }).filter(([, each]) => each !== undefined)));
    });
  }

  item(at) {
    return new Slot(this.#below(at), this.shown[at], undefined, value => this.set(this.shown.with(at, value)));
  }

  #below(key) {
    return this.path ? `${this.path}.${key}` : String(key);
  }
}
