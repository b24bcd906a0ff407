const TOOLS = /^(read|edit|multiedit|write|(apply_)?patch|bash|shell|recall_remember)$/;
const DATA = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");

// What both versions of OpenCode's interface for plugins are bound to.
function handlers(cwd, mayBeQuoted) {
  const subagents = new Set();
  const started = new Set();
  let saving = Promise.resolve();
  const transcript_path = process.env.OPENCODE_DB || join(DATA, "opencode.db");
  const tell = (name, id, fields) =>
    send(name, { session_id: id, agent_id: subagents.has(id) ? id : undefined, cwd, transcript_path, ...fields });
  return {
    subagents,
    // No event at the start can add text, so the orientation comes with the first prompt.
    async prompt(id, text) {
      const start = started.has(id) ? "" : await tell("SessionStart", id, { source: "resume" });
      started.add(id);
      // `opencode run` puts quotes around an argument that has spaces.
      const quoted = mayBeQuoted && /^"(.*)"$/s.exec(text);
      const prompt = quoted ? quoted[1].replaceAll('\\"', '"') : text;
      return `${start}\n${await tell("UserPromptSubmit", id, { prompt })}`.trim();
    },
    async before(id, tool_name, tool_input) {
      const reason = TOOLS.test(tool_name) && (await tell("PreToolUse", id, { tool_name, tool_input }));
      if (reason) throw new Error(reason);
    },
    after: (id, tool_name, tool_input, output, exit) =>
      TOOLS.test(tool_name) && tell("PostToolUse", id, { tool_name, tool_input, tool_response: { output, exit } }),
    compacted: (id) => tell("PreCompact", id),
    idle: (id) => (saving = saving.then(() => subagents.has(id) || tell("Stop", id))),
    end: () => saving.then(() => Promise.all([...started].map((id) => tell("SessionEnd", id)))),
  };
}

async function server({ directory }) {
  const on = handlers(directory, process.argv.includes("run"));
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await on.prompt(sessionID, typed.map((part) => part.text).join("\n"));
      // Parts are ordered by their ids, which begin with the time, as the message's does.
      const id = `${message.id.replace(/^msg/, "prt")}recall`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": ({ tool, sessionID }, { args }) => on.before(sessionID, tool, args),
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const text = await on.after(sessionID, tool, args, result.output ?? result.content, result.metadata?.exit);
      if (text && result.content) result.content.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) on.subagents.add(properties.info.id);
      if (type === "session.compacted") await on.compacted(properties.sessionID);
      if (type === "session.idle") on.idle(properties.sessionID);
    },
    dispose: on.end,
  };
}

async function setup({ location, session, tool }) {
  const on = handlers(location.directory, true);
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    if ((await session.get({ sessionID })).parentID) on.subagents.add(sessionID);
    const text = await on.prompt(sessionID, prompt.text);
    if (text) await session.synthetic({ sessionID, text, resume: false });
  });
  await tool.hook("execute.before", ({ sessionID, tool, input }) => on.before(sessionID, tool, input));
  await tool.hook("execute.after", async ({ sessionID, tool, input, result }) => {
    const parts = [result?.content ?? []].flat().map((part) => (part.type ? part : { type: "text", text: part }));
    const output = parts.map((part) => part.text ?? "").join("\n");
    const text = result && (await on.after(sessionID, tool, input, output, result.metadata?.exit));
    if (text) result.content = [...parts, { type: "text", text }];
  });
  await session.hook("compaction", ({ sessionID }) => on.compacted(sessionID));
  await session.hook("experimental.idle", ({ sessionID }) => on.idle(sessionID));
  return on.end;
}

// Version 1 calls `server`, and version 2 `setup`.
export default { id: "recall", server, setup };
