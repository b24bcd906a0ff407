import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";

// The hook keeps its own, shorter deadline.
const TIMEOUT_MS = 10_000;

// Sends one event to `recall hook`, and resolves to the text that it answers. It never rejects.
function send(name, fields) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, windowsHide: true };
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (_, stdout) => resolve(stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ hook_event_name: name, ...fields }));
  })
    .then((stdout) => JSON.parse(stdout).hookSpecificOutput.additionalContext)
    .catch(() => "");
}

// Neither host has an event at the start that can add text, so the orientation comes with the first prompt.
const oriented = new Set();

async function prompted(fields, prompt) {
  const isFirst = !oriented.has(fields.session_id);
  oriented.add(fields.session_id);
  const orientation = isFirst ? await send("SessionStart", { ...fields, source: "resume" }) : "";
  const recalled = await send("UserPromptSubmit", { ...fields, prompt });
  return [orientation, recalled].filter(Boolean).join("\n");
}

function compacted(fields) {
  oriented.delete(fields.session_id);
  return send("PreCompact", fields);
}
