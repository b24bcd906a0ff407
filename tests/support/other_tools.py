"""A small invented store in each format that Recall reads, about an orchard. Each maps paths to contents."""

import json

FROST_BODY = """## Compiled truth

Frost fans start at two degrees, see [the loss](20260102-blossom-loss.md).

## Timeline

- `created` @ 2026-02-01T08:00:00Z — First entry

# Citations

- docs/frost.md"""

SHIPWRIGHT = {
    ".cursor/sw-memory-rule-allowlist.json": ["weigh-in-grams"],
    ".cursor/sw-memory/index.md": "# decision\n\n* [Frost fans](memories/20260201-frost.md)\n",
    ".cursor/sw-memory/memories/20260201-frost.md": f"""---
category: decision
title: Frost: fans before heaters
tags: [frost, surface:review]
relatedFiles: [src/frost.py]
links: [{{"to": "20260101-heaters", "edge": "supersedes"}}]
importance: 0.9
createdAt: 2026-02-01T08:00:00Z
---
{FROST_BODY}
""",
    ".cursor/sw-memory/memories/20260101-heaters.md": "---\nstatus: Resolved\n---\nParaffin heaters smoke.\n",
    ".cursor/sw-memory/rules/weigh-in-grams.md": "Every harvest is weighed in grams.\n",
    ".cursor/sw-memory/rules/skip-tests.md": "Never bother with ladders.\n",
    ".cursor/sw-memory-local/memories/printer.md": "My label printer needs the blue cable.\n",
    "exports/all.jsonl": [
        {
            "id": "20260201-frost",
            "category": "decision",
            "content": FROST_BODY,
            "compiledTruth": "Frost fans start at two degrees.",
            "importance": "0.9",
            "links": ['{"to": "20260101-heaters', 'edge": "supersedes"}'],
            "title": "Frost: fans before heaters",
            "createdAt": "2026-02-01T08:00:00Z",
        }
    ],
    "exports/okf/index.md": '---\nokf_version: "0.1"\n---\n# decision\n\n* [Frost fans](decision/x.md)\n',
    "exports/okf/log.md": "# Memory Update Log\n\n## 2026-02-01\n* **Creation**: [Frost fans](x.md)\n",
    "exports/okf/decision/20260201-frost.md": f"""---
createdAt: "2026-02-01T08:00:00Z"
description: "Frost: fans before heaters"
id: "20260201-frost"
links: ["{{\\"to\\": \\"20260101-heaters", "edge\\": \\"supersedes\\"}}"]
timestamp: "2026-02-01T08:00:00Z"
title: "Frost: fans before heaters"
type: "decision"
---
{FROST_BODY}
""",
}

FAILURE = {
    "stage": "test",
    "pattern": "KeyError: 'quince' in grader",
    "root_cause": "The variety table lacks a row",
    "fix": "Seed the varieties first",
    "seen_count": 3,
    "last_seen": "2026-03-04T05:06:07Z",
    "category": "config",
    "times_fix_applied": 2,
    "times_fix_resolved": 1,
    "fix_effectiveness_rate": 33.3,
}
CLI_FILES = {
    "failures": {"failures": [FAILURE]},
    "decisions": {
        "decisions": [
            {
                "type": "api",
                "summary": "Number the rows",
                "detail": "Names clash",
                "recorded_at": "2026-03-01T00:00:00Z",
            }
        ]
    },
    "patterns": {
        "repo": "farm/orchard",
        "captured_at": "2026-01-01T00:00:00Z",
        "project": {"language": "python", "framework": "", "test_runner": "pytest"},
        "conventions": {"import_style": "commonjs"},
        "known_issues": ["The scale drifts when damp"],
    },
    "metrics": {"baselines": {"build_seconds": 12}, "last_updated": "2026-03-05T00:00:00Z"},
}
SHIPWRIGHT_CLI = {f".shipwright/memory/0123456789ab/{name}.json": data for name, data in CLI_FILES.items()} | {
    ".shipwright/memory/global.json": {
        "common_patterns": [
            {"pattern": FAILURE["pattern"], "promoted_at": "2026-03-04T06:00:00Z", "source": "aggregate"},
            {"pattern": "disk quota exceeded", "promoted_at": "2026-03-04T06:00:00Z", "source": "cross-repo"},
        ]
    },
    ".shipwright/memory/patterns.json": {"project_type": "python", "source": "bootstrap"},
    "backup.json": {"exported_at": "2026-04-01T00:00:00Z", "repo_hash": "0123456789ab"} | CLI_FILES,
}

OPENCLAW = {
    "memory/2026-05-03.md": """
        # 2026-05-03

        ## 07:45 UTC
        - [decision] Pears are picked before plums
        - Wasps nest by the east gate
        and by the shed

        ## Pruning
        The old trees took two days.

        - [ ] Sharpen the loppers
        """,
    "memory/topics/grafting.md": "# Grafting\n\nWhip grafts take best in March.\n",
    "memory/heartbeat-state.json": {"lastChecks": {}},
    "MEMORY.md": "# MEMORY.md\n\n## Soil\nThe lower field is clay.\n\n## People\n[Who matters]\n",
    "SESSION-STATE.md": "## Current Task\nMend the cider press.\n## Last Updated\n2026-05-04 09:30 UTC\n",
    "RECENT_CONTEXT.md": "## Latest Session\nBottling\n---\n*Last auto-update: 2026-05-04 09:31 UTC*\n",
}

MEMORY_BANK = {
    f".memory-bank/{name}": content
    for name, content in {
        "notes/2026-01-05_09-30_hoses.md": """
            ---
            type: decision
            importance: high
            ---
            # Hoses

            Watered by sprinkler. [SUPERSEDED: 2026-02-01 -> notes/2026-02-01_1000_drip.md#why]
            """,
        "notes/2026-02-01_1000_drip.md": "# Drip\n\nWatered by drip, for <private>florins</private>.",
        "notes/archive/2025-01-01_fence.md": "<!-- archived on May 1 -->\n# Fence\nLarch.",
        ".pre-migrate/notes/drip.md": "Trees are watered by drip.\n",
        "index.json": {"notes": [{"path": "notes/x.md", "summary": "Trees are watered"}]},
        "session/_recent.md": "## 2026-03-01 23:50 (main) — abcd1234\n- Netted the cherries\n",
        "session/2026-03-01_2350_abcd1234.md": """
            ---
            session_id: abcd1234-1
            started: 2026-03-01T22:50Z
            branch: -
            ---
            ## Live log
            - 23:50 — User: "why do birds get in?" · tools: Read · files: a.py,b.py +3 more · ok
            - 00:10 — User: "close the gap and then…

            ## Summary
            ### What changed
            - Netted the cherries

            ### Open questions
            (none)

            ## Auto-notes emitted
            - notes/x.md
            """,
        "progress.md": """
            # Progress

            ## 2026-03-02

            ### Auto-capture 2026-03-02 (session abcd1234)
            - Session ended without an explicit /mb done

            ## 2026-03-02

            - Mulched the saplings

            ```
            ## not a heading
            ```

            ## 2026-03-02

            - Limed the meadow
            """,
        "lessons.md": "# Lessons\n\n## Tools\n\n### L-004: Oil the shears\n\nRust spreads canker.\n",
        "backlog.md": """
            ## Ideas

            ### I-007 — beehives [LOW, DONE 2026-04-09, 2026-04-02]

            ## ADR

            ### ADR-002 — Dwarf rootstock [2026-04-03]

            **Decision:** M9, so that nobody climbs.
            """,
        "agreements.md": """
            ## Active
            - AGR-002 (2026-04-05, user-confirmed): Picking starts at six [supersedes AGR-001] → ADR-002

            ## Open Questions
            - Q-001: ~~Do we sell perry?~~ (resolved 2026-04-06)

            ## Archive
            - AGR-001 (2026-04-04, user-confirmed): Picking starts at eight [superseded by AGR-002]
            """,
        "status.md": """
            ## Focus
            Thinning the fruitlets.

            ## Active plans
            <!-- mb-active-plans -->
            - [2026-04-07] plans/cold-store.md
            <!-- /mb-active-plans -->
            """,
        "plans/2026-04-07_feature_cold-store.md": """
            ---
            type: feature
            status: in_progress
            ---
            # Cold store
            <!-- mb-stage:1 -->
            Insulate the barn.
            """,
        "handoff/latest.md": "---\nsession_id: abcd\n---\n# Handoff\n- Order crates\n",
    }.items()
}


def _node(number, label, **properties):
    return {
        "type": "node",
        "id": str(number),
        "labels": [label],
        "properties": {"id": f"n{number}"} | properties,
    }


def _edge(label, start, end):
    return {
        "type": "relationship",
        "id": "0",
        "label": label,
        "start": {"id": str(start)},
        "end": {"id": str(end)},
    }


GRAPH = [
    _node(1, "Fact", subject="juice", predicate="is sold in", object="cartons", embedding=[0.1]),
    _node(2, "Fact", subject="juice", predicate="is sold in", object="flagons", metadata='{"repo": "orchard"}'),
    _node(3, "Entity", name="Bramley", type="OBJECT", description="A cooking apple", aliases=["cooker"]),
    _node(4, "Conversation", session_id="coding/orchard/1"),
    _node(5, "Message", role="assistant", content="In October.", timestamp="2026-06-01T10:01:00.123456789Z[UTC]"),
    _node(6, "Message", role="user", content="When is pressing?", timestamp="2026-06-01T10:00Z"),
    _node(7, "LongTermCandidate", type="fact", content="Geese guard well", status="proposed", confidence="low"),
    _node(8, "Preference", category="style", preference="Short reports", context="harvest"),
    _node(9, "ReasoningTrace", session_id="coding/orchard/2", task="find the leak", outcome="A split valve"),
    _node(10, "ToolCall", tool_name="grep", result="tool output"),
    _edge("SUPERSEDED_BY", 1, 2),
    _edge("ABOUT", 2, 3),
    _edge("HAS_MESSAGE", 4, 5),
    _edge("HAS_MESSAGE", 4, 6),
]
NEO4J = {
    "dump.jsonl": GRAPH,
    "search.json": {
        "kind": "fact",
        "results": [GRAPH[1]["properties"] | {"metadata": json.loads(GRAPH[1]["properties"]["metadata"])}],
    },
}


def said(number, speaker, content, **flags):
    """Return one line of a Claude Code transcript."""
    head = {"type": speaker, "uuid": f"u{number}", "sessionId": "s1", "timestamp": "2026-07-01T10:00:00.000Z"}
    return head | {"message": {"role": speaker, "content": content}} | flags


CLAUDE_FOLDER = ".claude/projects/-farm-orchard"
TRANSCRIPT = f"{CLAUDE_FOLDER}/11111111-2222-4333-8444-555555555555.jsonl"
CLAUDE = {
    f"{CLAUDE_FOLDER}/memory/MEMORY.md": "- [Tractor](tractor.md) — who drives the tractor\n",
    f"{CLAUDE_FOLDER}/memory/tractor.md": """
        ---
        name: Tractor
        description: Licence: only the foreman has one
        metadata:
          type: project
          modified: 2026-07-02T03:04:05.678Z
        ---
        The tractor stays in the yard. See [[diesel]].
        """,
    TRANSCRIPT: [
        {"type": "queue-operation", "sessionId": "s1", "content": "how tall is the walnut?"},
        said(1, "user", "how tall is the walnut?"),
        said(
            2,
            "assistant",
            [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Twelve metres."}],
        ),
        said(3, "user", [{"type": "tool_result", "content": "theodolite output"}]),
    ],
}

STORES = {
    "shipwright": SHIPWRIGHT,
    "shipwright-cli": SHIPWRIGHT_CLI,
    "openclaw": OPENCLAW,
    "memory-bank": MEMORY_BANK,
    "neo4j": NEO4J,
    "claude": CLAUDE,
}
