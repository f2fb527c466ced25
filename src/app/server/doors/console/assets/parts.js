// The pieces that pages are made of.

import { el, fill, focus, isPresent } from "./dom.js";
import { json } from "./format.js";
import { place } from "./place.js";

export function heading(title, ...actions) {
  return el("div.heading", el("h1", { dir: "auto" }, title), el("div.actions", actions));
}

export function section(title, ...content) {
  return el("section", el("h2", title), content);
}

/** A record beside its facts. On a narrow screen those are behind `detailsButton`. */
export function columns(content, label, ...about) {
  const aside = el("aside", { id: "about", popover: true, "aria-label": label }, about);
  return el("div.columns", el("div", content), aside);
}

export function detailsButton() {
  return el("button.details", { type: "button", popovertarget: "about" }, "Details");
}

export function hint(...text) {
  return el("p.hint", text);
}

export function badge(text, tone = "plain") {
  return el(`span.badge.${tone}`, text);
}

/** One line of small facts. */
export function meta(...items) {
  const shown = items.flat().filter(isPresent);
  return el(
    "div.meta",
    shown.map((item) => el("bdi", item)),
  );
}

/** Names and values. Those without a value are left out. */
export function facts(values) {
  const rows = Object.entries(values).filter(([, value]) => isPresent(value));
  return el(
    "dl.facts",
    rows.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/** Its content is built when it is first opened. */
export function fold(summary, build) {
  const details = el("details", el("summary", summary));
  const show = async () => details.append(await Promise.resolve().then(build).catch(problem));
  details.addEventListener("toggle", show, { once: true });
  return details;
}

/** Folded JSON, if there is any. */
export function data(label, value) {
  return isPresent(value) && fold(label, () => json(value));
}

export function empty(text, command) {
  return el("div.empty", el("p", text), command ? el("pre", command) : null);
}

export function problem(error) {
  // The API's own words here are advice for a model.
  const gone = "It has expired or been deleted, or it is someone else's.";
  return el("p.problem", { role: "alert" }, error.code === "not_found" ? gone : error.message);
}

export function field(label, control) {
  return el("label.field", el("span", label), control);
}

/** `options` are pairs of a value and its label. */
export function choice(options, chosen, attributes) {
  const option = ([value, label]) => el("option", { value, selected: value === chosen }, label);
  return el("select", attributes, options.map(option));
}

/** A button that loads more. `load` gives the element to go on from, and whether more is left. */
export function more(label, load) {
  const holder = el("div.more");
  const click = async () => {
    button.disabled = true;
    try {
      const { first, isLast } = await load();
      fill(holder, !isLast && button);
      focus(first);
    } catch (error) {
      fill(holder, button, problem(error));
      button.disabled = false;
      button.focus();
    }
    button.disabled = false;
  };
  const button = el("button", { type: "button", click }, label);
  return fill(holder, button);
}

/**
 * A list that follows `next_cursor`. `read` takes a cursor, and `nothing` stands for no items. On Back
 * it reads as many pages as it had, which it finds by `selector`.
 */
export async function paged(selector, read, row, nothing) {
  const [list, { pages }] = [el(selector), place()];
  let [cursor, count] = [undefined, 0];
  const load = async () => {
    const page = await read(cursor);
    const rows = page.items.flatMap((item) => row(item));
    list.append(...rows);
    cursor = page.next_cursor;
    pages[selector] = Math.max(++count, pages[selector] ?? 0);
    return { first: rows[0], isLast: !cursor };
  };
  do await load();
  while (cursor && count < pages[selector]);
  if (!list.childElementCount && !cursor) return nothing;
  return el("div", list, cursor ? more("Show more", load) : null);
}
