// Buttons and forms that change something. The templates say which API calls each of them makes.

import { answers, drafts, refresh, visit } from "./navigation.js";
import { call } from "./server.js";
import { notesOn, report, toast } from "./toast.js";

let queue = Promise.resolve();
let unfinished = 0;

export const hasUnsaved = () => unfinished + drafts.size > 0;

/** Make changes one after the other, so that none is dropped however quickly they come. */
function inTurn(work) {
  unfinished++;
  answers.clear();
  document.getElementById("undo")?.remove(); // It is no longer that of the latest change.
  return (queue = queue.then(work).catch(report).finally(() => unfinished--));
}

async function callEach(calls, then) {
  const results = [];
  try {
    for (const each of calls) results.push(await call(each));
  } catch (error) {
    await refresh(); // Those before it took effect, and the page may be what was out of date.
    throw error;
  }
  await (then ? visit(then) : unfinished === 1 && refresh());
  return results;
}

/** Name a click's changes to memories, and add the call that undoes them to `undo`. */
function asOneClick(calls, undo) {
  const click = crypto.randomUUID();
  const isChange = ({ url }) => url.startsWith("/api/page/");
  if (calls.some(isChange)) undo.push({ method: "POST", url: `/api/page/undo?click=${click}` });
  return calls.map((each) => (isChange(each) ? { ...each, url: `${each.url}${each.url.includes("?") ? "&" : "?"}click=${click}` } : each));
}

const undoing = (calls, then) => calls.length > 0 && (() => inTurn(() => callEach(calls, then).then(() => toast("Undone"))));

/** Do what these buttons stand for, as one step that can be undone. */
export function press(pressed) {
  const buttons = pressed.filter((button) => !button.closest("[data-settled]"));
  if (!buttons.length) return;
  const gather = (name) => buttons.flatMap((button) => JSON.parse(button.dataset[name] ?? "[]"));
  const { done, then, choice } = buttons[0].dataset;
  for (const button of choice ? buttons : []) button.closest("[data-row]").dataset.settled = "";
  return inTurn(async () => {
    const undo = gather("undo").reverse();
    const notes = (await callEach(asOneClick(gather("calls"), undo), then)).flatMap(notesOn);
    toast(buttons.length > 1 ? `${done} (${buttons.length})` : done, { undo: undoing(undo), notes });
  });
}

/** Add or edit a memory. An edit sends only what was changed, so that it undoes nobody else's. */
export function save(form) {
  const { method, url, body } = JSON.parse(form.dataset.call);
  const fields = [...form.querySelectorAll("[name]")].filter((field) => (body.id ? isChanged(field) : field.value));
  if (!fields.length) return form.querySelector("[data-discard]").click();
  return inTurn(async () => {
    if (!form.isConnected) return; // It was sent twice.
    const values = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
    const reversal = [];
    const saved = await call(...asOneClick([{ method, url, body: { ...body, ...values } }], reversal));
    const undo = undoing(reversal, form.querySelector("[data-discard]").href);
    drafts.delete(location.href);
    await visit(form.dataset.opens.replace("-ID-", encodeURIComponent(saved.id)), { record: "replace" });
    toast(saved.repeat ? "Recall already knew this" : "Saved", { undo: !saved.repeat && undo, notes: notesOn(saved) });
  });
}

export async function discard(link) {
  const address = location.href;
  const draft = drafts.get(address);
  drafts.delete(address);
  await visit(link.href);
  if (draft) toast("Discarded", { undo: () => (drafts.set(address, draft), visit(address).then(() => toast("Undone"))) });
}

function isChanged(field) {
  return field.options ? !field.selectedOptions[0].defaultSelected : field.value !== field.defaultValue;
}

function valueOf({ type, value, dataset }) {
  // The day that is chosen is the last on which the memory holds.
  if (type === "date") return value ? new Date(`${value}T23:59:59`).toISOString() : "never";
  return dataset.split ? value.split(dataset.split).filter((each) => each.trim()) : value;
}

/** Save a list from the API as JSON Lines. */
export async function download(url, name) {
  const lines = (await call({ method: "GET", url })).map((record) => `${JSON.stringify(record)}\n`);
  if (!lines.length) return toast("No marked recall has its prompt. Keep prompts, and mark those that follow.");
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(lines)), download: name }).click();
}
