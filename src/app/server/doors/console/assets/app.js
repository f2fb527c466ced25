// Signs in, and shows the page that the address names.

import { credential, get, viewer } from "./api.js";
import { el, fill, focus, scrollToEnd } from "./dom.js";
import { updateTimes } from "./format.js";
import { bar, brand } from "./header.js";
import { historyPage } from "./history.js";
import { memoriesPage, memoryPage } from "./memories.js";
import { heading, problem } from "./parts.js";
import { here, link, notify, place, refresh } from "./place.js";
import { searchPage } from "./search.js";
import { sessionPage } from "./session.js";
import { sessionsPage } from "./sessions.js";
import { signInPage } from "./sign-in.js";
import { taskPage, tasksPage } from "./tasks.js";
import { threadPage } from "./thread.js";
import { threadsPage } from "./threads.js";

/** A page takes the address's query, its id and a signal that it is left, and gives what to show. */
const PAGES = [
  [/^threads$/, threadsPage],
  [/^threads\/([\w-]+)$/, threadPage],
  [/^threads\/([\w-]+)\/history$/, historyPage],
  [/^sessions$/, sessionsPage],
  [/^sessions\/(\w+)$/, sessionPage],
  [/^memories$/, memoriesPage],
  [/^memories\/(\w+)$/, memoryPage],
  [/^tasks$/, tasksPage],
  [/^tasks\/(\w+)$/, taskPage],
  [/^search$/, searchPage],
];

const [header, main, notice] = ["header", "main", "#notice"].map((name) =>
  document.querySelector(name),
);
let leaving = new AbortController();
/** The place in the page that is on the screen. */
let shown = {};

function failure(error) {
  const isGone = error.code === "not_found";
  return [
    heading(isGone ? "Not found" : "This cannot be shown"),
    problem(error),
    el(
      "p.actions",
      !isGone && el("button", { type: "button", click: () => refresh() }, "Try again"),
      link("Go to the threads", "threads", { project: null, user: null }),
    ),
  ];
}

async function build(signal) {
  const { route, query } = here();
  try {
    Object.assign(viewer, await get("whoami"));
    const [pattern, page] = PAGES.find(([pattern]) => pattern.test(route)) ?? [];
    if (!page) throw new Error("The console has no such page.");
    return [bar(), await page({ query, id: pattern.exec(route)[1], signal })];
  } catch (error) {
    if (signal.aborted) return [];
    if (error.code !== "unauthorized") return [bar(), failure(error)];
    const refusal = credential.get() && error;
    credential.clear();
    return [brand(), signInPage(refusal)];
  }
}

/** Scrolls to what the address points at, to a conversation's end, or to where the reader was. */
function arrive(controlId, isFirst) {
  const target = main.querySelector(".target");
  const control = main.querySelector("[autofocus]") ?? document.getElementById(controlId);
  const followed = [...main.querySelectorAll("a")].find((link) => link.href === shown.followed);
  scrollTo(0, shown.scrolled);
  if (target) {
    const word = target.querySelector(".best");
    (word ?? target).scrollIntoView({ block: word ? "center" : "start" });
  } else if (main.querySelector(".conversation")) scrollToEnd();
  const options = { preventScroll: true };
  if (control) control.focus();
  else if (target) focus(target, options);
  else if (followed) followed.focus(options);
  else if (!isFirst) focus(main.querySelector("h1"), options);
}

async function visit(event) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  shown.scrolled = scrollY;
  main.ariaBusy = "true";
  fill(notice, el("p.loading", "Loading…"));
  // Its question is about the page that is left.
  document.querySelector("dialog")?.close();
  const [top, content] = await build(signal);
  // A slow page must not replace one that was asked for later.
  if (signal.aborted) return;
  // Whoever works a filter by keyboard stays on it.
  const kept = document.activeElement.closest(".filters") && document.activeElement.id;
  fill(header, top);
  fill(main, content).ariaBusy = "false";
  notify(event?.detail);
  document.title = `${main.querySelector("h1").textContent} · Threadkeep`;
  shown = place();
  arrive(kept, !event);
}

addEventListener("hashchange", visit);
addEventListener("visit", visit);
// A page is built after the browser would restore its position.
history.scrollRestoration = "manual";
addEventListener("click", (event) => {
  const href = event.target.closest("a")?.href;
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  shown.followed = href;
  if (href !== location.href) return;
  // A browser does nothing for a link to the page that it shows.
  event.preventDefault();
  history.replaceState(null, "");
  refresh();
});
addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (event.key !== "/" || !isPlain || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  document.getElementById("words")?.select();
});
setInterval(updateTimes, 10_000);
visit();
