const workspaces = new Map();
// What a plugin adds lasts for one turn. Each turn gets the same orientation, so that the model's cache stays valid.
const orientations = new Map();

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

// Someone who writes through a channel is a guest, unless the settings name them as the owner.
function isGuest({ senderId, senderIsOwner, messageProvider, channel = messageProvider }, config) {
  const owners = config?.commands?.ownerAllowFrom ?? config?.channels?.[channel]?.allowFrom ?? [];
  const isNamed = owners.some((owner) => [`${senderId}`, `${channel}:${senderId}`].includes(`${owner}`));
  return !(senderIsOwner ?? (!senderId || isNamed));
}

export default {
  id: "recall",
  name: "Recall",
  description: "Long-term memory",
  register(api) {
    api.on("before_prompt_build", async (event, context) => {
      const fields = { ...about(context), agent_id: isPersons(context) ? undefined : "openclaw" };
      const prompt = event.currentUserMessage ?? event.prompt;
      // The owner's memories are not put before a guest.
      if (isGuest(context, api.config)) {
        await send("UserPromptSubmit", { ...fields, source: "guest", prompt });
        return;
      }
      if (!orientations.has(fields.session_id)) orientations.set(fields.session_id, await send("SessionStart", fields));
      const recalled = await send("UserPromptSubmit", { ...fields, prompt });
      return { appendSystemContext: orientations.get(fields.session_id), prependContext: recalled };
    });
    api.on("before_tool_call", async ({ toolName, params }, context) => {
      const blockReason = await send("PreToolUse", { ...about(context), tool_name: toolName, tool_input: params });
      if (blockReason) return { block: true, blockReason };
    });
    api.on("agent_end", async (_, context) => {
      if (isPersons(context) && !isGuest(context, api.config)) await send("Stop", about(context));
    });
    api.on("before_compaction", async (_, context) => {
      orientations.delete(about(context).session_id);
    });
    api.on("session_end", async (event, context) => {
      const fields = about({ ...context, ...event });
      // What was said has been saved after each turn, so there is no transcript to read.
      if (orientations.delete(fields.session_id)) await send("SessionEnd", { ...fields, transcript_path: undefined });
    });
  },
};
