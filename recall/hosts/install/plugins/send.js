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
