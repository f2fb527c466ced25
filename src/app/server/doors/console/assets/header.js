// The bar above every page.

import { credential, viewer } from "./api.js";
import { el } from "./dom.js";
import { words } from "./format.js";
import { address, go, here } from "./place.js";

const SECTIONS = { threads: "Threads", sessions: "Sessions", memories: "Memories", tasks: "Tasks" };

export function brand() {
  return el("span.brand", el("img", { src: "console/icon.svg", alt: "" }), "Threadkeep");
}

function identity() {
  if (!credential.get()) return null;
  const signOut = () => {
    credential.clear();
    go("threads", { project: null, user: null });
  };
  const who = [viewer.tenant, viewer.user_id].filter(Boolean).join(" / ");
  return el(
    "div.identity",
    el("bdi", who),
    viewer.role && viewer.role !== "read_write" && el("span.badge", words(viewer.role)),
    el("button.quiet", { type: "button", click: signOut }, "Sign out"),
  );
}

export function bar() {
  const { route, query } = here();
  const current = route.split("/")[0];
  const tab = ([name, label]) =>
    el("a", { href: address(name), "aria-current": name === current && "page" }, label);
  const text = el("input", {
    id: "words",
    type: "search",
    value: route === "search" && query.q,
    required: true,
    placeholder: "Search, or paste an id",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
  });
  const submit = (event) => {
    event.preventDefault();
    go("search", { q: text.value.trim() });
  };
  return [
    brand(),
    el("nav", { "aria-label": "Sections" }, Object.entries(SECTIONS).map(tab)),
    el("form", { role: "search", submit }, text),
    identity(),
  ];
}
