// Buttons and forms that change something. The templates say which API calls each of them makes.

import { refresh, visit } from "./navigation.js";
import { call } from "./server.js";
import { report, toast } from "./toast.js";

let isBusy = false;

/** Run one change at a time, so that a double click or a held key does not repeat it. */
async function exclusively(work) {
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error);
  } finally {
    isBusy = false;
    document.body.ariaBusy = null;
  }
}

async function callEach(calls, then) {
  try {
    for (const each of calls) await call(each);
  } catch (error) {
    await refresh(); // Those before it took effect, and the page may be what was out of date.
    throw error;
  }
  await (then ? visit(then) : refresh());
}

/** Do what these buttons stand for, as one step that can be undone. */
export function press(buttons) {
  const gather = (name) => buttons.flatMap((button) => JSON.parse(button.dataset[name] ?? "[]"));
  const { done, then } = buttons[0].dataset;
  const undoing = gather("undo");
  const undo = () => exclusively(() => callEach(undoing).then(() => toast("Undone")));
  return exclusively(async () => {
    await callEach(gather("calls"), then);
    toast(buttons.length > 1 ? `${done} (${buttons.length})` : done, { undo: undoing.length ? undo : null });
  });
}

/** Add or edit a memory. An edit sends only what was changed, so that it undoes nobody else's. */
export function save(form) {
  const { method, url, body } = JSON.parse(form.dataset.call);
  const fields = [...form.querySelectorAll("[name]")].filter((field) => (method === "PATCH" ? isChanged(field) : field.value));
  if (!fields.length) return form.querySelector("a").click();
  return exclusively(async () => {
    const values = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
    const saved = await call({ method, url, body: { ...body, ...values } });
    const address = new URL(form.dataset.opens, location.href);
    address.searchParams.set("id", saved.id);
    await visit(address, { record: "replace" });
    toast(newsOf(saved));
  });
}

function isChanged(field) {
  return field.options ? !field.selectedOptions[0].defaultSelected : field.value !== field.defaultValue;
}

function valueOf(field) {
  return "list" in field.dataset ? field.value.split(",") : field.value || (field.dataset.empty ?? "");
}

function newsOf(saved) {
  const masked = Object.keys(saved.masked).join(", ");
  return [
    saved.repeat ? "Recall already knew this." : "Saved.",
    masked && `Masked: ${masked}.`,
    saved.similar.length && `It may ${saved.similar[0].kind === "duplicate" ? "repeat" : "contradict"} another; see the inbox.`,
    ...saved.warnings,
  ].filter(Boolean).join(" ");
}

/** Save a list from the API as JSON Lines. */
export async function download(url, name) {
  const lines = (await call({ method: "GET", url })).map((record) => `${JSON.stringify(record)}\n`);
  if (!lines.length) return toast("No marked recall has its prompt. Keep prompts, and mark those that follow.");
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(lines)), download: name }).click();
}
