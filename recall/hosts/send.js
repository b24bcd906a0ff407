import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";

// Sends one event to `recall hook`, which keeps its own, shorter deadline. It never rejects.
function send(name, fields) {
  return new Promise((resolve) => {
    const options = { timeout: 10_000, windowsHide: true };
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (_, stdout) => resolve(stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ hook_event_name: name, ...fields }));
  })
    .then((stdout) => JSON.parse(stdout).hookSpecificOutput)
    .then((answer) => answer.permissionDecisionReason ?? answer.additionalContext)
    .catch(() => "");
}
