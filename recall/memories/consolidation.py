"""`consolidate`: reports what wants attention, and archives what is safe to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from operator import itemgetter
from typing import Literal

from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.endpoint import EndpointError
from indexer.memory import LIST_FIELDS, RULE, SUPERSEDED_BY, Link, Memory, digest, is_rule, is_shareable
from indexer.readers.tool_stores.vault import is_decision_record
from indexer.store.memory_file import stays_local
from indexer.text.analysis import count_terms
from indexer.text.headings import under
from indexer.text.structure import title_of, units
from recall.llm import MAX_FACT_CHARS, ask_for, has_model, judge, outcome_of, record_outcome
from recall.memories.editing import Edit, edit
from recall.memories.fields import checked
from recall.memories.reading import candidates, get, listed, oldest_first, presented, reference_to
from recall.memories.staleness import why_stale
from recall.memories.transaction import Transaction, change
from recall.results import opening
from recall.search.likeness import Claim, alike, compare, is_same_wording
from recall.search.updates import stored_vectors
from recall.stores.workspace import OpenStore, Workspace

Kind = Literal["duplicate", "contradiction", "recorded", "expired", "stale", "tags", "recurring"]

# Days without being said again or confirmed. Decisions, rules and lessons do not lapse with time alone.
_STALE_DAYS = {"trace": 30, "todo": 90, "note": 180, "fact": 365}
_LESSONS = ("learning", "failure", "preference", "insight")
_RECURRING_TIMES = 3
# Counters in a template, which differ by design.
_NOT_COMPARED = ("metric", "message", "trace")

_PER_CALL = 15
_JUDGED = ("duplicate", "contradiction")
_ADVICE = "the language model takes the second to replace the first"

_MIN_TERMS = 3
_MIN_SHARE = 0.8  # Of a sentence's terms, that the decision must have too.
_DECISION = re.compile(r"(?:\d+\.? )?(?:the )?decision(?: outcome)?:?", re.IGNORECASE)
_OTHER_OPTIONS = re.compile(r"alternative|option|reject|context|consequence", re.IGNORECASE)
_NAME = re.compile(r"(?<=\s)[A-Z`]\S*")
_REJECTED = re.compile(r"(?:[,;—-] not|\binstead of|\brather than)\b[^,;.]*", re.IGNORECASE)
_LEAD = re.compile(
    r"\A(?:decision:|we (?:have )?(?:decided|agreed|chose)(?: that| to| on)?|adr[- ]?\d+:?)\s*", re.IGNORECASE
)


@dataclass(frozen=True)
class Suggestion:
    kind: Kind
    ids: list[str]
    texts: list[str]
    """How each memory begins; for "tags", the spellings, the commonest first."""
    advice: str
    archive: list[str] = field(default_factory=list)
    """Those of the memories that are safe to archive."""


@dataclass(frozen=True)
class Consolidation:
    findings: list[Suggestion]
    archived: list[str]
    by_meaning: bool
    """Whether vectors helped to find duplicates."""
    degraded: str | None = None
    """Why the user's language model could not judge the findings."""


@dataclass
class RuleCues:
    rule: int
    when: list[str]


def consolidate(workspace: Workspace, *, apply: bool, now: datetime | None, embed: bool) -> Consolidation:
    now = now or datetime.now(UTC)

    def survey(open_store: OpenStore) -> tuple[Consolidation, dict[str, Memory]]:
        found = oldest_first(open_store, Filter())
        shown = [replace(memory, id=reference_to(each)) for each, memory in zip(found, presented(found), strict=True)]
        compared = [at for at, memory in enumerate(shown) if _is_claim(memory, now)]
        numbers = [found[at].stored.number for at in compared]
        vectors = stored_vectors(open_store, workspace.models.fingerprint(open_store.store), numbers)
        own = [memory for each, memory in zip(found, shown, strict=True) if each.stored.own]
        names = {memory.id for memory in own}
        findings = [
            _about_pair(kind, shown[compared[first]], shown[compared[second]], names)
            for kind, first, second in alike([shown[at] for at in compared], list(map(vectors.get, numbers)))
        ]
        recorded = list(_about_decisions(own, [memory for memory in shown if memory.id not in names], now))
        findings = [each for each in findings if not any(set(each.ids) == set(other.ids) for other in recorded)]
        # Contradictions come first, and within a kind what the user said to Recall, before what files hold.
        findings.sort(key=lambda each: (each.kind, names.isdisjoint(each.ids)))
        findings = [*_without_implied(findings), *recorded, *_about_code(open_store, shown, now)]
        findings += [*_about_age(own, now), *_about_tags(shown)]
        findings += _about_lessons(shown, findings, open_store.scope)
        report = Consolidation(findings, [], bool(vectors))
        return report, {memory.id: each.stored.memory for each, memory in zip(found, shown, strict=True)}

    report, seen = workspace.read_one(survey)
    if apply and any(each.archive for each in report.findings):
        archived = change(workspace, workspace.layout, lambda transaction: _archive(transaction, report.findings, seen))
        report = replace(report, archived=archived)
    return _judged(workspace, report, apply=apply, embed=embed)


def _archive(transaction: Transaction, findings: Sequence[Suggestion], seen: dict[str, Memory]) -> list[str]:
    """Archive what is safe to, but for findings whose memories have changed meanwhile."""
    spare: dict[str, tuple[Stored, Suggestion]] = {}
    for finding in (each for each in findings if each.archive):
        now = {name: each.stored for name in finding.ids for each in candidates([transaction.open_store], name)}
        if all(name in now and now[name].memory == seen[name] for name in finding.ids):
            spare |= {name: (now[name], finding) for name in finding.archive}
    for stored, finding in spare.values():
        if finding.kind == "recorded":  # It points to the record, and keeps its text for `edit --restore`.
            memory = transaction.written(stored)
            links = tuple(dict.fromkeys((Link(finding.ids[1], SUPERSEDED_BY), *memory.links)))
            transaction.put(replace(memory, links=links), stored)
        transaction.record("supersede" if finding.kind == "recorded" else "archive", stored)
    return list(spare)


def _is_claim(memory: Memory, now: datetime) -> bool:
    """Return whether a memory is worth comparing. Turns of conversations repeat and contradict by nature."""
    return not (memory.thread or memory.category in _NOT_COMPARED or memory.has_expired(now))


def _suggest(kind: Kind, memories: Sequence[Memory], advice: str, archive: Sequence[Memory] = ()) -> Suggestion:
    names = [memory.id for memory in memories]
    return Suggestion(kind, names, list(map(opening, memories)), advice, [memory.id for memory in archive])


def _about_pair(kind: Kind, older: Memory, newer: Memory, own: set[str]) -> Suggestion:
    if kind == "duplicate" and is_same_wording(older.text, newer.text):
        for spare, kept in ((newer, older), (older, newer)):
            if spare.id in own and _adds_nothing(spare, kept):
                return _suggest(kind, (older, newer), "the same words; one is enough", [spare])
    advice = "`recall edit ID --archive` the poorer one"
    if kind == "contradiction":
        advice = "`recall edit NEW --supersedes OLD` if only one is true, or `--distinct-from OLD` if both are"
    return _suggest(kind, (older, newer), advice)


def _without_implied(findings: Sequence[Suggestion]) -> Iterator[Suggestion]:
    """Leave out a pair that better ones already connect, so that ten copies are nine findings and not 45."""
    groups: dict[tuple[Kind, str], set[str]] = {}
    for finding in findings:
        one, other = (groups.get((finding.kind, name), {name}) for name in finding.ids)
        if one is not other or finding.archive:
            yield finding
        smaller, larger = sorted((one, other), key=len)
        larger |= smaller
        groups.update({(finding.kind, name): larger for name in (*smaller, *finding.ids)})


def _adds_nothing(spare: Memory, kept: Memory) -> bool:
    """Return whether nothing that a search, a filter or a teammate could find is lost with `spare`."""
    lists = {*LIST_FIELDS, "links"} - {"supersedes", "cites"}
    return (
        not (spare.pinned or spare.key or is_rule(spare) or kept.valid_until)
        and spare.category in (kept.category, "note")
        and spare.title in (kept.title, "")
        and spare.author in (kept.author, None)
        and spare.extra.keys() <= kept.extra.keys()
        and (spare.sensitivity, stays_local(spare)) == (kept.sensitivity, stays_local(kept))
        and all(set(getattr(spare, name)) <= set(getattr(kept, name)) for name in lists)
    )


def _about_decisions(own: Sequence[Memory], others: Sequence[Memory], now: datetime) -> Iterator[Suggestion]:
    """Yield each of `own` of which every sentence is said by one record's title or decision."""
    decisions = [_Decision(each) for each in others if each.verbatim and is_decision_record(each.path, each.title)]
    for memory in (each for each in own if decisions and _is_claim(each, now)):
        claims = [Claim(_LEAD.sub("", memory.text[unit.start : unit.end])) for unit in units(memory.text)]
        claims = [claim for claim in claims if claim.terms]
        if sum(len(claim.terms) for claim in claims) < _MIN_TERMS:
            continue
        share, record = max(((min(map(each.share_of, claims)), each.record) for each in decisions), key=itemgetter(0))
        if share < _MIN_SHARE:
            continue
        # Only a memory of which the record has every word adds nothing to it.
        is_spare = share == 1 and not (memory.pinned or memory.key or is_rule(memory))
        remedy = "a pointer to it is enough" if is_spare else "`recall edit ID --archive` the memory if it adds nothing"
        advice = f"the decision record is the authority; {remedy}"
        yield _suggest("recorded", (memory, record), advice, [memory] if is_spare else [])


def _about_code(open_store: OpenStore, memories: Sequence[Memory], now: datetime) -> Iterator[Suggestion]:
    for memory in memories:
        if _is_claim(memory, now) and (reason := why_stale(open_store, memory)):
            yield _suggest("stale", [memory], f"{reason}; correct it with `recall edit ID`, or `--confirm` it")


def _about_age(memories: Sequence[Memory], now: datetime) -> Iterator[Suggestion]:
    for memory in (each for each in memories if each.has_expired(now)):
        yield _suggest("expired", [memory], f"it was valid until {memory.valid_until:%Y-%m-%d}", [memory])
    for memory in (each for each in memories if each.category in _STALE_DAYS):
        age = now - max(memory.created or now, memory.last_seen or memory.created or now)
        if age > timedelta(_STALE_DAYS[memory.category]) and not (memory.pinned or memory.valid_until):
            advice = f"a {memory.category} untouched for {age.days} days; `recall edit ID --confirm` or `--archive` it"
            yield _suggest("stale", [memory], advice)


def _about_tags(memories: Sequence[Memory]) -> Iterator[Suggestion]:
    """Yield the tags that are spelled in several ways, apart from letter case, which filters ignore."""
    uses = Counter(tag.casefold() for memory in memories for tag in memory.tags)
    groups = defaultdict(list)
    for tag, _ in uses.most_common():
        plain = re.sub(r"(?<=[^\W\d])[-_ .]+(?=\w)", "", tag)
        # "Installers" is "installer", but "planned" is not "planning", though each pair has one stem.
        stem = next(iter(count_terms(plain)), plain) if plain.isalpha() else plain
        groups[stem, re.sub(r"(?:ies|y|e?s|e)$", "", plain)].append(tag)
    for commonest, *others in groups.values():
        if others:
            names = [each.id for each in memories if any(tag.casefold() in others for tag in each.tags)]
            yield Suggestion("tags", names, [commonest, *others], f"one tag in several spellings; most use {commonest}")


def _about_lessons(memories: Sequence[Memory], findings: Sequence[Suggestion], scope: str) -> list[Suggestion]:
    """Return the lessons that have been said again and again, in the same words or in others."""
    restated = Counter(each.ids[0] for each in findings if each.kind == "duplicate")
    remedy = "`recall edit ID --pin`" + ("" if scope == "global" else ", or `--to-global` if it holds everywhere")
    return [
        _suggest("recurring", [memory], f"seen {times} times; {remedy}")
        for memory in memories
        if (times := memory.seen_count + restated[memory.id]) >= _RECURRING_TIMES
        and memory.category in _LESSONS
        and not memory.pinned
    ]


class _Decision:
    """What a record decides. Its context and the options that it turned down are left out."""

    def __init__(self, record: Memory) -> None:
        self.record = record
        self._sentences = [_LEAD.sub("", record.title), *_decided(record.text)]
        self._terms = Claim("\n".join(self._sentences)).terms

    def share_of(self, claim: Claim) -> float:
        """Return the share of the claim's terms that one sentence has in the same order, and does not deny."""
        names = Claim(" ".join(_NAME.findall(claim.text))).terms
        if len(claim.terms & self._terms) < _MIN_SHARE * len(claim.terms) or not claim.values | names <= self._terms:
            return 0
        # In "A, not B", B is only said by a memory that turns it down too.
        said = (Claim(each if _REJECTED.search(claim.text) else _REJECTED.sub("", each)) for each in self._sentences)
        agreeing = (each for each in said if each.negated == claim.negated and compare(claim, each) != "contradiction")
        matchers = (SequenceMatcher(None, claim.sequence, each.sequence, autojunk=False) for each in agreeing)
        common = (sum(block.size for block in matcher.get_matching_blocks()) for matcher in matchers)
        return max(common, default=0) / len(claim.sequence)


def _decided(text: str) -> list[str]:
    """Return the sentences under the heading "Decision", or if there is none, all but those about other options."""
    above: dict[int, str] = {}
    decided: list[str] = []
    rest: list[str] = []
    for unit in units(text):
        if unit.kind == "heading":
            above = under(above, unit.level, title_of(text, unit))
        elif not any(_OTHER_OPTIONS.search(name) for level, name in above.items() if level > 1):
            rest.append(text[unit.start : unit.end])
            decided += rest[-1:] if any(map(_DECISION.fullmatch, above.values())) else []
    return decided or rest


def _judged(workspace: Workspace, report: Consolidation, *, apply: bool, embed: bool) -> Consolidation:
    """Return the report without the pairs that can both stand. `apply` supersedes what is replaced, and adds cues."""
    if not has_model(workspace):
        return report
    findings, archived = dict(enumerate(report.findings)), list(report.archived)
    doubtful = {at: each for at, each in findings.items() if each.kind in _JUDGED and not each.archive}
    pairs = {at: [get(workspace, name) for name in each.ids] for at, each in doubtful.items()}
    try:
        for at, verdict in _verdicts(workspace, {at: two for at, two in pairs.items() if all(map(is_shareable, two))}):
            (older, newer), (old_id, new_id) = pairs[at], findings[at].ids
            if verdict == "new" and max(len(older.text), len(newer.text)) <= MAX_FACT_CHARS:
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
        for at, it in zip(new, judge(workspace, [(pairs[at][1], pairs[at][:1]) for at in new]), strict=True):
            if it:
                verdict = "update" if it.replaces else "new" if it.repeats is None else "repeat"
                record_outcome(store, hashes[at], verdict)
        yield from ((at, outcome_of(store, name)) for at, name in hashes.items())


def _give_cues(workspace: Workspace, *, embed: bool) -> None:
    found = listed(workspace, "project", Filter(categories=(RULE,), own=True, shareable=True), "active", None)
    bare = [rule for rule in found if not rule.when]
    for start in range(0, len(bare), _PER_CALL):
        rules = dict(enumerate(bare[start : start + _PER_CALL], 1))
        data = {"rules": [{"rule": number, "text": rule.text[:MAX_FACT_CHARS]} for number, rule in rules.items()]}
        for each in ask_for(workspace, "cues", data, "rules", RuleCues):
            if (rule := rules.get(each.rule)) and each.when:
                wanted = Edit(fields=checked({"when": each.when[:5]}), based_on=rule.content_hash)
                edit(workspace, rule.id, wanted, embed=embed)
