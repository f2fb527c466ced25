// Signs in, and shows the page that the address names.

import { credential, get, list, viewer } from "./api.js";
import { el, fill, focus } from "./dom.js";
import { bar, brand } from "./header.js";
import { historyPage } from "./history.js";
import { memoriesPage, memoryPage } from "./memories.js";
import { heading, problem } from "./parts.js";
import { here, link } from "./place.js";
import { searchPage } from "./search.js";
import { sessionPage } from "./session.js";
import { sessionsPage } from "./sessions.js";
import { signInPage } from "./sign-in.js";
import { threadPage } from "./thread.js";
import { threadsPage } from "./threads.js";

/** A page takes the address's query, the projects and its id, and gives what to show. */
const PAGES = [
  [/^(?:threads)?$/, threadsPage],
  [/^threads\/([\w-]+)$/, threadPage],
  [/^threads\/([\w-]+)\/history$/, historyPage],
  [/^sessions$/, sessionsPage],
  [/^sessions\/(\w+)$/, sessionPage],
  [/^memories$/, memoriesPage],
  [/^memories\/(\w+)$/, memoryPage],
  [/^search$/, searchPage],
];

const [header, main, notice] = ["header", "main", "#notice"].map((name) =>
  document.querySelector(name),
);
let visits = 0;

function failure(title, error) {
  return [heading(title), problem(error), el("p", link("Go to the threads", "threads"))];
}

async function build() {
  const { route, query } = here();
  let top = brand();
  try {
    Object.assign(viewer, await get("whoami"));
    const listed = await list("projects", { limit: 200 });
    const projects = listed.items.map((project) => project.project_id);
    top = bar(projects);
    const [pattern, page] = PAGES.find(([pattern]) => pattern.test(route)) ?? [];
    if (!page) return [top, failure("Not found", new Error("The console has no such page."))];
    return [top, await page({ query, projects, id: pattern.exec(route)[1] })];
  } catch (error) {
    if (error.code !== "unauthorized") {
      return [
        top,
        failure(error.code === "not_found" ? "Not found" : "This cannot be shown", error),
      ];
    }
    const refusal = credential.get() && error;
    credential.clear();
    return [brand(), signInPage(refusal)];
  }
}

async function visit(event) {
  const own = ++visits;
  main.ariaBusy = "true";
  // Its question is about the page that is left.
  document.querySelector("dialog")?.close();
  const [top, content] = await build();
  // A slow page must not replace one that was asked for later.
  if (own !== visits) return;
  // Whoever works a filter by keyboard stays on it.
  const kept = document.activeElement.matches("select") && document.activeElement.id;
  fill(header, top);
  fill(main, content).ariaBusy = "false";
  fill(notice, event?.detail ? el("p", event.detail) : null);
  document.title = `${main.querySelector("h1").textContent} · Threadkeep`;
  scrollTo(0, history.state?.scrolled ?? 0);
  const target = main.querySelector(".target");
  const control = main.querySelector("[autofocus]") ?? document.getElementById(kept);
  if (control) control.focus();
  else if (target) focus(target);
  else if (event) focus(main.querySelector("h1"), { preventScroll: true });
}

addEventListener("hashchange", visit);
addEventListener("visit", visit);
// A page is built after the browser would restore its position.
history.scrollRestoration = "manual";
addEventListener("click", (event) => {
  if (event.target.closest("a")) history.replaceState({ scrolled: scrollY }, "");
});
addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (event.key !== "/" || !isPlain || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  document.getElementById("words")?.select();
});
visit();
