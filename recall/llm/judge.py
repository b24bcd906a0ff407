"""Lets the model judge memories: whether one repeats or replaces another, and when a rule applies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from indexer.catalog.filters import Filter
from indexer.endpoint import EndpointError
from indexer.memory import Memory, digest, is_shareable
from recall.llm import consult, has_model, outcome_of, record_outcome
from recall.memories.consolidation import Consolidation
from recall.memories.editing import Edit, edit
from recall.memories.fields import checked
from recall.memories.reading import get, listed
from recall.memories.rules import RULE, is_rule
from recall.results import day_of
from recall.stores.workspace import Workspace

_PER_CALL = 15
_JUDGED = ("duplicate", "contradiction")
_ADVICE = "the language model takes the second to replace the first"
# A longer memory says more than one thing, so no single fact replaces it.
_MAX_CHARS = 600


@dataclass
class Verdict:
    fact: int
    repeats: int | None
    replaces: list[int]


@dataclass
class Verdicts:
    verdicts: list[Verdict]


class Comparison(NamedTuple):
    """Both are places among the memories that were near the fact."""

    repeats: int | None
    replaces: list[int]


@dataclass
class RuleCues:
    rule: int
    when: list[str]


@dataclass
class Cues:
    rules: list[RuleCues]


def compare(workspace: Workspace, facts: Sequence[tuple[Memory, Sequence[Memory]]]) -> list[Comparison | None]:
    """Compare each fact with the memories near it, in one call. None stands for a fact without a verdict."""

    def shown(memory: Memory) -> dict[str, object]:
        text = "\n".join(filter(None, (memory.title, memory.text[:_MAX_CHARS])))
        by = {"author": memory.author} if memory.author else {}
        return {"date": memory.created and day_of(memory.created).isoformat(), **by, "text": text}

    listed = [
        {"fact": number, **shown(fact), "near": [{"memory": at, **shown(each)} for at, each in enumerate(near, 1)]}
        for number, (fact, near) in enumerate(facts, 1)
        if near
    ]
    verdicts = consult(workspace, "compare", {"facts": listed}, Verdicts).verdicts if listed else []
    by_fact = {each.fact: each for each in verdicts}
    return [_checked(by_fact[at], *each) if at in by_fact else None for at, each in enumerate(facts, 1)]


def _checked(verdict: Verdict, fact: Memory, near: Sequence[Memory]) -> Comparison:
    def can_go(old: Memory) -> bool:
        is_later = old.created and fact.created and old.created > fact.created
        return len(old.text) <= _MAX_CHARS and old.status != "archived" and not is_later

    replaces = [at for at, old in enumerate(near) if at + 1 in verdict.replaces and can_go(old)]
    repeats = next((at for at in range(len(near)) if at + 1 == verdict.repeats and at not in replaces), None)
    return Comparison(repeats, replaces)


def judged(workspace: Workspace, report: Consolidation, *, apply: bool, embed: bool) -> Consolidation:
    """Return the report without the pairs that can both stand. `apply` supersedes what is replaced, and adds cues."""
    if not has_model(workspace):
        return report
    findings, archived = dict(enumerate(report.findings)), list(report.archived)
    doubtful = {at: each for at, each in findings.items() if each.kind in _JUDGED and not each.archive}
    pairs = {at: [get(workspace, name) for name in each.ids] for at, each in doubtful.items() if len(each.ids) == 2}
    try:
        for at, verdict in _verdicts(workspace, {at: two for at, two in pairs.items() if all(map(is_shareable, two))}):
            (older, newer), (old_id, new_id) = pairs[at], findings[at].ids
            if verdict == "new" and max(len(older.text), len(newer.text)) <= _MAX_CHARS:
                del findings[at]
            elif verdict == "update":
                is_safe = newer.own and not (older.pinned or is_rule(older) or is_rule(newer))
                findings[at] = replace(findings[at], kind="contradiction", advice=_ADVICE, archive=[old_id] * is_safe)
                if apply and is_safe and {old_id, new_id}.isdisjoint(archived):
                    replaced = (*get(workspace, new_id).supersedes, old_id)
                    edit(workspace, new_id, Edit(fields={"supersedes": replaced}), embed=embed)
                    archived.append(old_id)
        if apply:
            _give_cues(workspace, embed=embed)
    except EndpointError as error:
        report = replace(report, degraded=str(error))
    return replace(report, findings=list(findings.values()), archived=archived)


def _verdicts(workspace: Workspace, pairs: Mapping[int, Sequence[Memory]]) -> Iterator[tuple[int, str | None]]:
    """Yield what the second of each pair is to the first. A verdict is kept, and never asked for again."""
    store, numbers = workspace.store, list(pairs)
    for start in range(0, len(numbers), _PER_CALL):
        hashes = {at: digest(*(each.content_hash for each in pairs[at])) for at in numbers[start : start + _PER_CALL]}
        new = [at for at in hashes if not outcome_of(store, hashes[at])]
        for at, it in zip(new, compare(workspace, [(pairs[at][1], pairs[at][:1]) for at in new]), strict=True):
            if it:
                verdict = "update" if it.replaces else "new" if it.repeats is None else "repeat"
                record_outcome(store, hashes[at], verdict)
        yield from ((at, outcome_of(store, name)) for at, name in hashes.items())


def _give_cues(workspace: Workspace, *, embed: bool) -> None:
    found = listed(workspace, "project", Filter(categories=(RULE,), own=True, shareable=True), "active", None)
    bare = [rule for rule in found if not rule.when]
    for start in range(0, len(bare), _PER_CALL):
        rules = dict(enumerate(bare[start : start + _PER_CALL], 1))
        data = {"rules": [{"rule": number, "text": rule.text[:_MAX_CHARS]} for number, rule in rules.items()]}
        for each in consult(workspace, "cues", data, Cues).rules:
            if (rule := rules.get(each.rule)) and each.when:
                wanted = Edit(fields=checked({"when": each.when[:5]}), based_on=rule.content_hash)
                edit(workspace, rule.id, wanted, embed=embed)
