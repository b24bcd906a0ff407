const TOOLS = ["read", "edit", "multiedit", "write", "apply_patch", "bash"];
const DATA = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");

// `opencode run` puts quotes around an argument that has spaces.
function asTyped(text) {
  const quoted = process.argv.includes("run") && /^"(.*)"$/s.exec(text);
  return quoted ? quoted[1].replaceAll('\\"', '"') : text;
}

export const Recall = async ({ directory }) => {
  const subagents = new Set();
  // No event at the start can add text, so the orientation comes with the first prompt.
  const oriented = new Set();
  let saving = Promise.resolve();
  const about = (id) => ({
    session_id: id,
    agent_id: subagents.has(id) ? id : undefined,
    cwd: directory,
    transcript_path: process.env.OPENCODE_DB || join(DATA, "opencode.db"),
  });
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => asTyped(part.text)).join("\n");
      const start = oriented.has(sessionID) ? "" : await send("SessionStart", { ...about(sessionID), source: "resume" });
      oriented.add(sessionID);
      const text = `${start}\n${await send("UserPromptSubmit", { ...about(sessionID), prompt })}`.trim();
      // Parts are ordered by their ids, which begin with the time, as the message's does.
      const id = `${message.id.replace(/^msg/, "prt")}recall`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool)) return;
      const tool_response = tool === "bash" ? { output: result.output, exit: result.metadata?.exit } : {};
      const text = await send("PostToolUse", { ...about(sessionID), tool_name: tool, tool_input: args, tool_response });
      if (text) result.output += `\n\n${text}`;
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.compacted") {
        oriented.delete(properties.sessionID);
        await send("PreCompact", about(properties.sessionID));
      }
      if (type === "session.idle" && !subagents.has(properties.sessionID)) {
        saving = saving.then(() => send("Stop", about(properties.sessionID)));
      }
    },
    dispose: async () => {
      await saving;
      await Promise.all([...oriented].map((id) => send("SessionEnd", about(id))));
    },
  };
};
