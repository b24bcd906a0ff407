// A key presses the control that has it as `data-key`: the one in the current row, or else the page's.

import { focusRow, rows } from "./navigation.js";

const FIELDS = "textarea, select, input:not([type=checkbox], [type=radio])";

export function onKey(event) {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.closest("form[data-call]")?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const action = target.matches(FIELDS) ? inField(key, target) : onPage(event);
  if (action) {
    event.preventDefault();
    action();
  }
}

function inField(key, field) {
  if (key === "Escape") return () => field.blur();
  if (key === "ArrowDown" && field.id === "query") return () => focusRow(rows()[0]);
}

function onPage({ key, target, repeat }) {
  const row = target.closest("[data-row]");
  const query = document.getElementById("query");
  const step = { j: 1, k: -1, ArrowDown: row && 1, ArrowUp: row && -1 }[key];
  if (step) {
    const place = row ? rows().indexOf(row) + step : Math.max(0, rows().findIndex((each) => "next" in each.dataset));
    return () => (place < 0 ? query?.focus() : focusRow(rows()[place]));
  }
  if (key === "/" && query) return () => (query.focus(), query.select());
  if (key === "Enter" && target === row) return () => row.querySelector("a")?.click();
  const controls = [...document.querySelectorAll("[data-key]")].filter((each) => each.dataset.key === (key === "/" ? "1" : key));
  const control = controls.find((each) => [row, null].includes(each.closest("[data-row]")));
  return control && !repeat && (() => control.click());
}
