// News at the foot of the page. What the server warns of stays until it is closed.

const SHOWN_MS = 8000;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const element = document.body.appendChild(make("div", { id: "toast", role: "status" }));
export const close = () => element.replaceChildren();
let timer;

export function toast(message, { undo, notes = [], failed = false } = {}) {
  const stays = failed || notes.length > 0;
  element.classList.toggle("failed", failed);
  element.replaceChildren(line(message));
  if (undo) element.appendChild(make("button", { id: "undo", textContent: "Undo", onclick: undo })).dataset.key = "z";
  if (stays) element.append(make("button", { textContent: "Close", onclick: close }), ...notes);
  clearTimeout(timer);
  if (!stays) timer = setTimeout(close, SHOWN_MS);
}

export const report = (error) => toast(error.message, { failed: true });

/** Return a line for each thing in a result of the API that the user should know of. */
export function notesOn({ masked = {}, similar = [], forgotten = [], masked_in = [], still_in = [], skipped = [], warnings = [], degraded }) {
  return [
    Object.keys(masked).length > 0 && line(`Masked: ${Object.keys(masked).join(", ")}`),
    ...similar.map(({ kind, id, text }) => line(kind === "duplicate" ? "It may repeat:" : "It may update:", id, text)),
    forgotten.length > 1 && line(`Erased, as they had the same text: ${forgotten.join(", ")}`),
    ...masked_in.map((id) => line("Its words were masked in", id)),
    ...still_in.map((id) => line("Its words are still in", id)),
    skipped.length > 0 && line(`Files that were skipped: ${skipped.length}. \`recall index\` says why.`),
    ...[...warnings, degraded].map((warning) => warning && line(warning)),
  ].filter(Boolean);
}

/** Return a message with what it has in backticks set as code, and a link to a memory after it. */
function line(message, id, label = id) {
  const paragraph = make("p");
  paragraph.append(...message.split("`").map((part, at) => (at % 2 ? make("code", { textContent: part }) : part)));
  const namespace = [...new URLSearchParams(location.search)].filter(([name]) => name === "namespace");
  if (id) paragraph.append(" ", make("a", { href: `/memory?${new URLSearchParams([...namespace, ["id", id]])}`, textContent: label }));
  return paragraph;
}
