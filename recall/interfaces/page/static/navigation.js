// Shows the pages that the server renders. They are fetched by script, as a plain link could not send the token.

import { request } from "./server.js";
import { report } from "./toast.js";

const page = () => document.getElementById("page");
// Only the latest request for a page or its results is shown, in whatever order the answers come.
let latest = 0;
let isLeaving = false;
/** The forms that were typed in and not saved, by address. They may hold secrets, so they stay out of storage. */
export const drafts = new Map();
/** The language model's answers, by address, so that coming back from a source does not ask again. */
export const answers = new Map();

async function load(url, headers) {
  const response = await request(url, { headers });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Go to an address. With `stay`, the scroll position and the place in a list are kept. */
export async function visit(url, { stay = false, record = "push", top } = {}) {
  const turn = ++latest;
  isLeaving = !stay;
  const loaded = await load(url).finally(() => (isLeaving &&= turn !== latest));
  if (turn !== latest) return;
  const next = loaded.getElementById("page");
  if (!next) throw new Error("The server failed. Its terminal says why.");
  const place = rows().indexOf(document.activeElement.closest("[data-row]"));
  const [current, ...following] = place < 0 ? [] : rows().slice(place);
  if (record === "push") {
    history.replaceState({ top: scrollY }, "");
    history.pushState(null, "", url);
  } else if (record === "replace") {
    history.replaceState(null, "", url);
  }
  document.title = loaded.title;
  if (drafts.has(location.href)) next.querySelector("form[data-call]")?.replaceWith(drafts.get(location.href));
  if (answers.has(location.href)) next.querySelector("#results")?.replaceWith(answers.get(location.href));
  page().replaceWith(next);
  next.querySelector("main").hidden = false;
  if (stay) {
    // If the current row is gone, no key acts on another until the user has moved to it.
    const again = (old) => rows().find((row) => row.dataset.row === old?.dataset.row);
    if (again(current)) focusRow(again(current), { preventScroll: true });
    else following.map(again).find(Boolean)?.setAttribute("data-next", "");
  } else {
    const field = next.querySelector("[data-focus]");
    field?.focus();
    field?.setSelectionRange(field.value.length, field.value.length);
    scrollTo(0, top ?? 0);
    const here = document.getElementById("here");
    if (top === undefined && here?.getBoundingClientRect().top > innerHeight / 2) here.scrollIntoView({ block: "center" });
  }
  loadDeferred(next);
}

export const refresh = () => isLeaving || visit(location.href, { stay: true, record: "none" });

/** Show a form's results in place, and put its fields in the address. */
export async function showResults(form, headers) {
  const turn = ++latest;
  isLeaving = false;
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const url = form.getAttribute("action") + (query.size ? `?${query}` : "");
  const results = document.getElementById(form.dataset.live);
  results.ariaBusy = true;
  const loaded = await load(url, { "Recall-Part": "1", ...headers }).finally(() => (results.ariaBusy = null));
  if (turn !== latest) return;
  history.replaceState(null, "", url);
  document.title = loaded.title;
  const part = fill(results, loaded);
  if (part?.querySelector("[data-keep]")) answers.set(location.href, part);
}

function fill(element, loaded) {
  const part = loaded.getElementById(element.id);
  const failure = Object.assign(document.createElement("div"), { id: element.id });
  failure.append(loaded.querySelector("main.alone .empty") ?? "The server failed. Its terminal says why.");
  element.replaceWith(part ?? failure);
  return part;
}

/** Fetch the parts that are slow, or still changing. */
function loadDeferred(within) {
  for (const element of [within, ...within.querySelectorAll("[data-load]")].filter((each) => each.dataset.load)) {
    const update = async () => {
      if (!element.isConnected) return;
      // Rows that the user has selected, or is moving through, are not taken from under them.
      if (document.hidden || element.querySelector(":checked, :focus-visible, [data-row]:hover")) return void setTimeout(update, 500);
      const loaded = await load(element.dataset.load, { "Recall-Part": "1" }).catch(report);
      const part = loaded && element.isConnected && fill(element, loaded);
      if (part) loadDeferred(part);
    };
    setTimeout(update, element.dataset.after ?? 0);
  }
}

export const rows = () => [...document.querySelectorAll("[data-row]")];

export function focusRow(row, options) {
  row?.setAttribute("tabindex", "-1");
  row?.focus(options);
}
