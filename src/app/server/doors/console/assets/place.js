// The address of a page. It is all in the fragment, so the server has one page to serve.

import { queryOf } from "./api.js";
import { el, fill } from "./dom.js";

const places = new Map();

export function here() {
  const [route, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    route: route || "threads",
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

/** Where the reader was in this entry of the tab's history, and how many `pages` each list had. */
export function place() {
  if (!history.state) history.replaceState(Math.random(), "");
  if (!places.has(history.state)) places.set(history.state, { scrolled: 0, pages: {} });
  return places.get(history.state);
}

/** The chosen project and user go along from page to page. */
export function address(route, query = {}) {
  const { project, user } = here().query;
  return `#/${route}${queryOf({ project, user, ...query })}`;
}

export function link(text, route, query) {
  return el("a", { href: address(route, query) }, text);
}

export function notify(text) {
  fill(document.getElementById("notice"), text ? el("p", text) : null);
}

/** Reads the page again, and keeps the place in it. */
export function refresh(notice) {
  dispatchEvent(new CustomEvent("visit", { detail: notice }));
}

export function go(route, query, notice) {
  const target = address(route, query);
  history[target === location.hash ? "replaceState" : "pushState"](null, "", target);
  refresh(notice);
}

/** Shows another page in place of this one, so that Back does not come here. */
export function redirect(route, notice) {
  history.replaceState(null, "", address(route));
  refresh(notice);
}

/** A thread or a delegation may name another system's session. */
export function isSessionId(id) {
  return /^[0-9a-f]{12}$/.test(id);
}

export function sessionLink(id) {
  if (!id) return null;
  return isSessionId(id) ? link(el("code", id), `sessions/${id}`) : el("code", id);
}
