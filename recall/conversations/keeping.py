"""Keeps what the user says in a prompt, shows them what was done, and takes their "recall yes" or "recall undo"."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from indexer.errors import NotFoundError
from indexer.memory import RULE, Memory, is_rule, is_shareable, review_hash
from indexer.readers.git import git
from indexer.store.memory_file import ONLY_ME
from indexer.text.headings import shortened
from recall.capture.requests import Request, requests_in, states_a_rule, wording
from recall.context.items import escape
from recall.memories.editing import Edit, decide, edit, waiting
from recall.memories.fields import checked, drafted
from recall.memories.reading import get
from recall.memories.writing import add_all, named
from recall.stores.workspace import Workspace

_STATED = "stated by the user in a prompt"
_SHOWN_BYTES = 300
# A stated rule that is still unconfirmed is brought up again when a conversation starts, but not for ever.
_MOST_REMINDERS, _REMINDED_FOR = 3, timedelta(days=7)
_ASK_FOR_PATTERNS = (
    "For each rule, call Recall's `remember` now with exactly its text, the category `rule`, four or five `when` "
    "requests that it governs, and `commands` or `files` patterns for what it forbids, such as `git push * main`. "
    "If it was saved and not only proposed, give its id in `supersedes`."
)


@dataclass
class Keeper:
    """Does what one event asks, and gathers the lines that say so."""

    workspace: Workspace
    for_agent: list[str] = field(default_factory=list)
    for_user: list[str] = field(default_factory=list)
    offer: dict[str, list[str]] = field(default_factory=dict)
    """By id, what "recall undo" would do, and of a rule the `review_hash` that "recall yes" would approve."""
    written: list[Memory] = field(default_factory=list)
    reminded: list[Memory] = field(default_factory=list)

    def keep(self, prompt: str, *, by_guest: bool) -> None:
        # One sentence can show that the next holds a secret, so the whole prompt is masked. Where that masks no
        # more, a fact is passed on as it was typed, by which `add` tells facts about two addresses apart.
        masked = self.workspace.nearest_store.redactor.text
        typed = {masked(each.text): each.text for each in requests_in(prompt)}
        for request in requests_in(masked(prompt)):
            if not self.workspace.layout.exists():
                if request.kind == "remember":
                    self._say("Recall has not kept that, as this project has no store; `recall init` creates one.")
            elif request.kind in ("remember", "rule"):
                self._add(request._replace(text=typed.get(request.text, request.text)), by_guest)
            elif not by_guest:
                self._end(request)
        if any(map(_may_be_rule, self.written)) and not by_guest:
            self.for_agent.append(_ASK_FOR_PATTERNS)

    def show_rules(self, ids: Sequence[str], shown: Iterable[str]) -> None:
        """Offer the user those of the agent's memories that are rules, with the patterns that it has suggested."""
        rules = {each.id: each for each in waiting(self.workspace) if is_rule(each)}
        # A reply is about the last notice, so that repeats the rules which were `shown` before and still wait.
        for name in dict.fromkeys([*shown, *ids]) if rules.keys() & ids else ():
            if name in rules:
                self._offer(rules[name], "has a rule for you to confirm", "reject")

    def remind(self) -> None:
        """Bring up the rules that the user has lately stated, and neither confirmed nor dropped."""
        since = datetime.now(UTC) - _REMINDED_FOR
        stated = (each for each in waiting(self.workspace) if _STATED in each.evidence and is_shareable(each))
        self.reminded = [each for each in stated if each.created and each.created > since][-_MOST_REMINDERS:]
        for rule in self.reminded:
            self.for_agent.append(f"The user has stated this rule, and not yet confirmed it: {_quoted(rule)}")
            self._offer(rule, "still waits for you to confirm a rule", "reject")

    def settle(self, offer: dict[str, list[str]], *, confirms: bool) -> None:
        """Carry out the user's reply to what they were last shown."""
        for name, (undoing, seen) in offer.items():
            with suppress(NotFoundError):  # It has been forgotten since.
                memory = get(self.workspace, name)
                if not confirms:
                    self._undo(memory, undoing)
                elif seen and memory.status in ("active", "proposed"):
                    self._approve(memory, seen)
        if not self.for_user:
            asked = "confirm" if confirms else "undo"
            self._say(f"Recall has nothing to {asked} here; `recall review` lists what waits.")
        self.for_agent.append("That prompt was meant for Recall, and needs no more than a word from you.")

    def _add(self, request: Request, by_guest: bool) -> None:
        fields: dict[str, Any] = {"text": request.text}
        if request.kind == "rule":
            fields |= {"category": RULE, "evidence": [_STATED] * (not by_guest)}
        if not by_guest and wording("first_person").search(request.text):
            fields["tags"] = [ONLY_ME]
        elif not by_guest and (name := git(self.workspace.layout.project, ["config", "user.name"], timeout=5)):
            fields["author"] = name.decode("utf-8", "replace")
        draft = drafted(checked(fields), propose=by_guest or request.kind == "rule")
        (saved,) = add_all(self.workspace, [draft], embed=False)
        if self.workspace.store.trust.approves(saved):
            return
        self.written.append(saved)
        did = "proposed" if saved.status == "proposed" else "saved"
        self.for_agent.append(f"Recall has {did} this, so do not save it again: [id {saved.id}] {_quoted(saved)}")
        if not by_guest:
            undoing = "reject" if did == "proposed" else "keep" if saved.repeat else "erase"
            what = "a rule" if is_rule(saved) else "this"
            self._offer(saved, f"{'already has' if saved.repeat else did} {what}", undoing)

    def _end(self, request: Request) -> None:
        # "We no longer deploy on Fridays" agrees with "Never deploy on Fridays", and must not end it.
        named_ones = named(self.workspace, request.text, partly=request.kind == "forget")
        ended = [each for each in named_ones if request.kind == "forget" or not wording("negation").search(each.text)]
        for memory in ended:
            edit(self.workspace, memory.id, Edit(status="archived"), embed=False)
            self.offer[memory.id] = ["restore", ""]
            self.for_agent.append(f"Recall has archived the memory {memory.id}, which no longer holds.")
            undo = f'"recall undo" restores it, and `recall forget {memory.id}` erases it.'
            self.for_user.append(f"Recall archived {_quoted(memory)}. {undo}")
        if request.kind == "forget" and not ended:
            self.for_agent.append("Recall found no memory that the user clearly asks to forget. If one is, archive it.")

    def _offer(self, memory: Memory, did: str, undoing: str) -> None:
        waits = _may_be_rule(memory) and not self.workspace.store.trust.approves(memory)
        replies = ['"recall yes" to confirm it as a rule'] * waits + ['"recall undo" to drop it'] * (undoing != "keep")
        self.offer[memory.id] = [undoing, review_hash(memory) if waits else ""]
        shared = "shared with the team" + " once confirmed" * (memory.status == "proposed")
        whose = "only yours" if ONLY_ME in memory.tags or self.workspace.layout.owner else shared
        line = f"Recall {did} ({whose}): {_quoted(memory, whole=waits)}{_stops(memory)}."
        self.for_user.append(line + f" Reply {', or '.join(replies)}." * bool(replies))

    def _approve(self, rule: Memory, seen: str) -> None:
        if not self.workspace.store.trust.approves(rule):
            if review_hash(rule) != seen:
                self._offer(rule, "has a rule that has changed since you saw it", "reject")
                return
            if not is_rule(rule):
                as_a_rule = Edit(fields={"category": RULE, "commands": (), "files": ()})
                seen = review_hash(edit(self.workspace, rule.id, as_a_rule, embed=False))
            decide(self.workspace, [rule.id], [], seen={rule.id: seen}, embed=False)
        self.offer[rule.id] = ["reject", seen]
        self._say(f"Recall now holds {_quoted(rule)} as an approved rule{_stops(rule)}.")

    def _undo(self, memory: Memory, undoing: str) -> None:
        if undoing == "erase":
            from recall.memories.forgetting import forget

            forget(self.workspace, [memory.id])
        elif memory.status == "proposed":
            decide(self.workspace, [], [memory.id], seen={}, embed=False)
        elif undoing != "keep":
            edit(self.workspace, memory.id, Edit(status="active" if undoing == "restore" else "archived"), embed=False)
        if undoing != "keep":
            self._say(f"Recall has {'restored' if undoing == 'restore' else 'dropped'} the memory {memory.id}.")

    def _say(self, line: str) -> None:
        self.for_user.append(line)
        self.for_agent.append(line)


def _may_be_rule(memory: Memory) -> bool:
    """What is asked to be remembered is a note, and so is told at once. If it reads as a rule, it can become one."""
    return is_rule(memory) or states_a_rule(memory.text)


def _stops(rule: Memory) -> str:
    patterns = ", ".join(f"`{escape(each)}`" for each in (*rule.commands, *rule.files) if is_rule(rule))
    return patterns and f", which stops {patterns}"


def _quoted(memory: Memory, *, whole: bool = False) -> str:
    """What is to be approved is shown `whole`. An agent may read any of these lines."""
    if not is_shareable(memory):
        return f"the private memory {memory.id}"
    text = " ".join(escape(memory.text).split())
    return f"“{text if whole else shortened(text, _SHOWN_BYTES)}”"
