// Connects the page's events to what they do.

import { discard, download, hasUnsaved, press, save } from "./actions.js";
import { onKey } from "./keyboard.js";
import { drafts, showResults, visit } from "./navigation.js";
import { keepToken } from "./server.js";
import { close, report, toast } from "./toast.js";

const TYPING_PAUSE_MS = 120;
let typing;

function follow(link, event) {
  const url = new URL(link.getAttribute("href"), location.href);
  if (url.origin !== location.origin || link.hasAttribute("target") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  clearTimeout(typing);
  const { stay } = link.dataset;
  if ("discard" in link.dataset) return discard(link);
  return visit(url, stay === undefined ? {} : { stay: true, record: stay === "once" ? "none" : "replace" });
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const root = document.documentElement;
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  // Switching back to the system's theme means following it again.
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.theme = root.dataset.theme;
}

const openNamespace = ({ value }) => visit(value ? `/?${new URLSearchParams({ namespace: value })}` : "/");
const within = (element, selector) => [...element.closest(".group").querySelectorAll(selector)];

const HANDLERS = {
  click: {
    "a[href]": follow,
    // The second click of a double click may land on what has taken the button's place.
    "[data-calls]": (button, { detail }) => detail < 2 && press([button]),
    "[data-bulk]": (button) => press(within(button, `[data-row]:has(:checked) [data-choice="${button.dataset.bulk}"]`)),
    "[data-select-all]": (all) => within(all, "[data-select]").forEach((box) => (box.checked = all.checked)),
    "[data-dialog]": (button) => (document.getElementById(button.dataset.dialog) ?? button.nextElementSibling).showModal(),
    "[data-download]": (button) => download(button.dataset.download, button.dataset.name),
    "[data-copy]": (button) => navigator.clipboard.writeText(button.dataset.copy).then(() => toast("Copied")),
    "[data-back]": () => history.back(),
    "#theme": switchTheme,
  },
  input: {
    "form[data-live]": (form) => {
      clearTimeout(typing);
      typing = setTimeout(() => form.isConnected && showResults(form).catch(report), TYPING_PAUSE_MS);
    },
    "form[data-call]": (form) => drafts.set(location.href, form),
    "#namespace": openNamespace,
  },
  submit: {
    "form[data-live]": (form) => (clearTimeout(typing), showResults(form, { "Recall-Submit": "1" })),
    "form[data-call]": save,
    "#open-namespace": (form) => openNamespace(form.elements.namespace),
    "#unlock": (form) => unlock(form.elements.token.value),
  },
};

for (const [type, handlers] of Object.entries(HANDLERS)) {
  document.addEventListener(type, (event) => {
    for (const [selector, handle] of Object.entries(handlers)) {
      const element = event.target.closest(selector);
      if (!element) continue;
      if (type === "submit") event.preventDefault();
      return void Promise.resolve(handle(element, event)).catch(report);
    }
  });
}
document.addEventListener("keydown", onKey);

/** Show the page at this address, with the token that was pasted or that the address has. */
async function unlock(link, top) {
  if (link ??= location.hash.startsWith("#token=") && location.hash) await keepToken(link).then(close, report);
  return visit(location.pathname + location.search, { record: "replace", top }).catch(report);
}

addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
history.scrollRestoration = "manual";
addEventListener("popstate", (event) => unlock(null, event.state?.top));
if (document.querySelector("[data-locked]")) unlock();
