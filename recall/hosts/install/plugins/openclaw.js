const STATE = process.env.OPENCLAW_STATE_DIR || join(homedir(), ".openclaw");
const workspaces = new Map();

function about(context) {
  const session_id = context.sessionId ?? context.sessionKey;
  if (context.workspaceDir) workspaces.set(context.agentId, context.workspaceDir);
  return {
    session_id,
    cwd: workspaces.get(context.agentId) ?? join(STATE, "workspace"),
    transcript_path: join(STATE, "agents", context.agentId ?? "main", "agent", "openclaw-agent.sqlite"),
  };
}

// Heartbeats, scheduled jobs and other sessions send prompts too.
function isPersons({ trigger = "user", inputProvenance }) {
  return trigger === "user" && (inputProvenance?.kind ?? "external_user") === "external_user";
}

export default {
  id: "recall",
  name: "Recall",
  description: "Long-term memory",
  register(api) {
    api.on("before_prompt_build", async (event, context) => {
      const fields = { ...about(context), agent_id: isPersons(context) ? undefined : "openclaw" };
      const text = await prompted(fields, event.currentUserMessage ?? event.prompt);
      return text ? { prependContext: text } : undefined;
    });
    api.on("agent_end", async (_, context) => void (isPersons(context) && (await send("Stop", about(context)))));
    api.on("before_compaction", async (_, context) => void (await compacted(about(context))));
    api.on("session_end", async (event, context) => void (await send("SessionEnd", about({ ...context, ...event }))));
  },
};
