// Requests to the public API. Each throws the problem document of an answer that is an error.

export const UNREACHABLE = { detail: "The service cannot be reached." };

export const session = {
  get key() { return sessionStorage.getItem("key"); },
  get headers() { return this.key ? { Authorization: `Bearer ${this.key}` } : {}; },
  /** Returns whether the service takes it. A header could not even carry other characters. */
  async signIn(key) {
    if (!/^[!-~]+$/.test(key)) return false;
    const response = await reach("examples", { headers: { Authorization: `Bearer ${key}` } });
    if (response.status === 401) return false;
    sessionStorage.setItem("key", key);
    return true;
  },
  signOut() { sessionStorage.clear(); },
};

const reach = (path, options) => fetch(path, options).catch(() => { throw UNREACHABLE; });

export function problemOf(status, text) {
  if (status === 401) dispatchEvent(new Event("keyneeded"));
  try {
    return JSON.parse(text);
  } catch {  // from a proxy
    return { status, detail: status === 413 ? "The file is larger than the server allows." : `The service answered ${status}.` };
  }
}

export async function request(path, { method = "GET", body, headers } = {}) {
  const content = body && { "Content-Type": "application/json" };
  const response = await reach(path, { method, body: body && JSON.stringify(body), headers: { ...session.headers, ...content, ...headers } });
  if (!response.ok) throw problemOf(response.status, await response.text());
  // A worker is still examining that model.
  return method === "GET" && response.status === 202 ? request(path, { headers }) : response;
}

export const get = async path => (await request(path)).json();
export const post = async (path, body, headers) => (await request(path, { method: "POST", body, headers })).json();
export const erase = path => request(path, { method: "DELETE" });

/** A path with those of the parameters that are given. */
export function withQuery(path, parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return query ? `${path}?${query}` : path;
}

/** Every item of a list that comes in pages. */
export async function all(path, parameters) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await get(withQuery(path, { ...parameters, limit: 500, cursor }));
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** Fetched and not linked, since a link cannot carry the key. */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let forms;
export const getForms = async () => (forms ??= await get("forms"));
