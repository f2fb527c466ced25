// What narrows a list: its project, its user, and choices of its own. All are in the address.

import { list, viewer } from "./api.js";
import { el } from "./dom.js";
import { words } from "./format.js";
import { choice, field } from "./parts.js";
import { go, here, link } from "./place.js";

export async function projects() {
  const { items } = await list("projects", { user_id: here().query.user, limit: 200 });
  return items.map((project) => project.project_id);
}

/** A choice among `values`, which the address has under `name`. */
export function filter(label, name, values, write = words) {
  const chosen = here().query[name];
  const options = [...new Set([...values, chosen].filter(Boolean))];
  const change = (event) => event.target.form.requestSubmit();
  const pairs = [["", "All"], ...options.map((value) => [value, write(value)])];
  return field(label, choice(pairs, chosen, { id: name, name, change }));
}

export const projectFilter = (names) => filter("Project", "project", names, String);

/** The given filters, and one for the user. */
export function filters(...fields) {
  const { route, query } = here();
  const user = el("input", {
    id: "user",
    name: "user",
    value: query.user,
    placeholder: "Everybody",
    autocapitalize: "none",
    enterkeyhint: "search",
  });
  const submit = (event) => {
    event.preventDefault();
    user.value = user.value.trim();
    go(route, { ...query, ...Object.fromEntries(new FormData(form)) });
  };
  const form = el(
    "form.filters",
    { submit },
    fields,
    !viewer.user_id && field("User", user),
    Object.keys(query).some((name) => name !== "q") &&
      link("Clear filters", route, { project: null, user: null, q: query.q }),
  );
  return form;
}

/** It narrows the list that is shown. On a record's page, it leads to the list of its kind. */
export function userLink(user, more) {
  if (!user || viewer.user_id) return user;
  const { route, query } = here();
  const [section, id] = route.split("/");
  return link(user, section, { ...(id ? more : query), user });
}
