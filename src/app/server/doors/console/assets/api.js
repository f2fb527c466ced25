// Calls the REST API. Paths are relative, so a proxy may serve all of it under a prefix.

import { isPresent } from "./dom.js";

const CREDENTIAL = "threadkeep.credential";
/** After this, a page says that it has failed, and does not go on loading. */
const PATIENCE_MS = 60_000;

/** It lasts as long as the tab, and is never a cookie, so no other site can have it sent. */
export const credential = {
  get: () => sessionStorage.getItem(CREDENTIAL),
  set: (value) => sessionStorage.setItem(CREDENTIAL, value),
  clear: () => sessionStorage.removeItem(CREDENTIAL),
};

/** Who is signed in, as `/v1/whoami` says. */
export const viewer = {};

export function mayWrite() {
  return viewer.role !== "read_only";
}

/** A tag for paths, which encodes what is put into them. */
export function path(fixed, ...values) {
  return String.raw({ raw: fixed }, ...values.map(encodeURIComponent));
}

export function queryOf(fields) {
  const given = Object.entries(fields).filter(([, value]) => isPresent(value) && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** Gives the response, or throws an error with the API's `code` and message. */
export async function send(method, route, { query = {}, body, headers = {}, signal } = {}) {
  const key = credential.get();
  const response = await fetch(`v1/${route}${queryOf(query)}`, {
    method,
    body: body && JSON.stringify(body),
    headers: key ? { ...headers, Authorization: `Bearer ${key}` } : headers,
    cache: "no-store",
    signal,
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { code: error?.code });
}

/** A number that JavaScript would round keeps its digits, where the browser can do that. */
function exactly(_name, value, context) {
  const rounds = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return rounds && context?.source && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}

export function parse(text) {
  return JSON.parse(text, exactly);
}

async function call(method, route, options) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return parse(await (await send(method, route, { ...options, signal })).text());
}

export const get = (route, query) => call("GET", route, { query });
export const post = (route, body) => call("POST", route, { body });
export const remove = (route, query) => call("DELETE", route, { query });

/** Lists and searches are of everybody's records, unless they or the credential name a user. */
const widened = (fields) => ({ ...fields, all_users: !viewer.user_id && !fields.user_id });
export const list = (route, query) => get(route, widened(query));
export const search = (body) => post("search", widened(body));

/** A read that would otherwise renew its record. */
export const peek = (route, query) => get(route, { ...query, peek: true });

/** For `catch`: null in place of a record that is gone. */
export function orNothing(error) {
  if (error.code !== "not_found") throw error;
  return null;
}
