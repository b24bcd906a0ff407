// Shows the pages that the server renders. They are fetched by script, as a plain link could not send the token.

import { request } from "./server.js";
import { report } from "./toast.js";

const page = () => document.getElementById("page");
// Only the latest request for a page or its results is shown, in whatever order the answers come.
let latest = 0;

async function load(url, headers) {
  const response = await request(url, { headers });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Go to an address. With `stay`, the scroll position and the place in a list are kept. */
export async function visit(url, { stay = false, record = "push", top } = {}) {
  const turn = ++latest;
  const loaded = await load(url);
  if (turn !== latest) return;
  const next = loaded.getElementById("page");
  if (!next) throw new Error("The server failed. Its terminal says why.");
  const place = rows().indexOf(document.activeElement.closest("[data-row]"));
  if (record === "push") {
    history.replaceState({ top: scrollY }, "");
    history.pushState(null, "", url);
  } else if (record === "replace") {
    history.replaceState(null, "", url);
  }
  document.title = loaded.title;
  page().replaceWith(next);
  next.querySelector("main").hidden = false;
  if (stay) {
    focusRow(rows()[place] ?? (place < 0 ? null : rows().at(-1)), { preventScroll: true });
  } else {
    const field = next.querySelector("[data-focus]");
    field?.focus();
    field?.setSelectionRange(field.value.length, field.value.length);
    scrollTo(0, top ?? 0);
    const here = document.getElementById("here");
    if (top === undefined && here?.getBoundingClientRect().top > innerHeight / 2) here.scrollIntoView();
  }
  loadDeferred(next);
}

export const refresh = () => visit(location.href, { stay: true, record: "none" });

/** Show a form's results in place, and put its fields in the address. */
export async function showResults(form) {
  const turn = ++latest;
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const url = form.getAttribute("action") + (query.size ? `?${query}` : "");
  const loaded = await load(url, { "Recall-Part": "1" });
  if (turn !== latest) return;
  history.replaceState(null, "", url);
  document.title = loaded.title;
  fill(document.getElementById(form.dataset.live), loaded);
}

function fill(element, loaded) {
  const part = loaded.getElementById(element.id);
  if (part) element.replaceWith(part);
  else element.replaceChildren(loaded.querySelector(".empty") ?? "The server failed. Its terminal says why.");
  return part;
}

/** Fetch the parts that are slow, or still changing. */
function loadDeferred(within) {
  for (const element of [within, ...within.querySelectorAll("[data-load]")].filter((each) => each.dataset.load)) {
    const update = async () => {
      if (!element.isConnected) return;
      // Rows that the user has selected, or is moving through, are not taken from under them.
      if (document.hidden || element.querySelector(":checked, :focus-visible")) return void setTimeout(update, 500);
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
