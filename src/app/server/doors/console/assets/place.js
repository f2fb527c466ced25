// The address of a page. It is all in the fragment, so the server has one page to serve.

import { queryOf } from "./api.js";
import { el } from "./dom.js";

export function here() {
  const [route, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { route, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** The chosen project goes along from page to page. */
export function address(route, query = {}) {
  return `#/${route}${queryOf({ project: here().query.project, ...query })}`;
}

export function link(text, route, query) {
  return el("a", { href: address(route, query) }, text);
}

/** Shows a page, also if it is the one that is shown already. */
export function go(route, query, notice) {
  const target = address(route, query);
  if (target !== location.hash) history.pushState(null, "", target);
  dispatchEvent(new CustomEvent("visit", { detail: notice }));
}

/** A thread or a delegation may name another system's session. */
export function isSessionId(id) {
  return /^[0-9a-f]{12}$/.test(id);
}

export function sessionLink(id) {
  if (!id) return null;
  return isSessionId(id) ? link(el("code", id), `sessions/${id}`) : el("code", id);
}
