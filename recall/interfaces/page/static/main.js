// Connects the page's events to what they do.

import { download, press, save } from "./actions.js";
import { onKey } from "./keyboard.js";
import { showResults, visit } from "./navigation.js";
import { keepToken } from "./server.js";
import { report, toast } from "./toast.js";

const TYPING_PAUSE_MS = 120;
let typing;

function follow(link, event) {
  const url = new URL(link.getAttribute("href"), location.href);
  if (url.origin !== location.origin || link.hasAttribute("target") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  clearTimeout(typing);
  const { stay } = link.dataset;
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
    "[data-calls]": (button) => press([button]),
    "[data-bulk]": (button) => press(within(button, `[data-row]:has(:checked) [data-choice="${button.dataset.bulk}"]`)),
    "[data-select-all]": (all) => within(all, "[data-select]").forEach((box) => (box.checked = all.checked)),
    "[data-dialog]": (button) => document.getElementById(button.dataset.dialog).showModal(),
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
    "#namespace": openNamespace,
  },
  submit: {
    "form[data-live]": showResults,
    "form[data-call]": save,
    "#open-namespace": (form) => openNamespace(form.elements.namespace),
    "#unlock": (form) => (keepToken(form.elements.token.value), unlock()),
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

/** Show the page at this address, taking the token from it if it has one. */
function unlock(top) {
  if (location.hash.startsWith("#token=")) keepToken(location.hash);
  return visit(location.pathname + location.search, { record: "replace", top }).catch(report);
}

history.scrollRestoration = "manual";
addEventListener("popstate", (event) => unlock(event.state?.top));
if (document.querySelector("[data-locked]")) unlock();
