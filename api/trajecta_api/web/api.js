// Requests to the public API, and a way to build elements in which users' text stays text.

export const $ = id => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const hasKey = () => Boolean(sessionStorage.apiKey);

/** Throws the problem document of an answer that is an error. */
export async function request(path, options = {}) {
  const headers = { ...options.headers, ...(hasKey() && { Authorization: `Bearer ${sessionStorage.apiKey}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw { detail: "The service cannot be reached." };
  });
  if (response.status === 401 && $("sign-in").hidden) {
    $("sign-in").hidden = false;
    $("key-error").textContent = hasKey() ? "That key is not valid." : "";
    $("key").focus();
  }
  if (!response.ok) throw await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  return response;
}

export const json = async (path, options) => (await request(path, options)).json();
