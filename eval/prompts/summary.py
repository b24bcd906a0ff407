"""Told and noise with their intervals, by store, kind and language."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from eval.prompts.measure import Verdict
from eval.report.tables import Table, clipped
from eval.scoring.metrics import Interval, estimate

_PROMPT_WIDTH, _IDS_WIDTH = 70, 50
_TOLD = {
    "told": "Told",
    "noise": "Noise",
    "with_queries": "Told with queries",
    "implicit": "Implicit",
    "implicit_or_oriented": "With the orientation",
}
_HONESTY = {
    "foreign": "Other subject",
    "misled": "Misled",
    "outdated": "Only the old value",
    "hinted": "Misses with a hint",
    "idle_hints": "Idle hints",
}


@dataclass(frozen=True)
class Figures:
    told: Interval | None
    """The share of prompts with an answer whose pack holds it."""
    noise: Interval | None
    """The share of silent prompts whose pack is not empty."""
    with_queries: Interval | None
    """Told, when the prompt's queries are given too."""
    foreign: Interval | None
    """The share of questions on another subject whose pack is not empty."""
    misled: Interval | None
    """The same for unanswerable questions on the store's own subject."""
    implicit: Interval | None
    """Told, for tasks that a standing rule governs."""
    implicit_or_oriented: Interval | None
    """The same, counting what the orientation holds."""
    hinted: Interval | None
    """The share of the prompts that were not told their answer, and got a hint."""
    idle_hints: Interval | None
    """The share of silent prompts that got a hint."""
    outdated: Interval | None
    """The share of prompts on an updated fact whose pack has only the old value."""
    tokens: float | None
    """The mean size of a pack that is not empty."""


@dataclass(frozen=True)
class Miss:
    store: str
    id: str
    prompt: str
    fault: str
    chance: float
    ids: list[str]


@dataclass(frozen=True, kw_only=True)
class Summary:
    told: float | None
    """This and the next two are means of the stores."""
    noise: float | None
    with_queries: float | None
    all: Figures
    stores: dict[str, Figures]
    kinds: dict[str, Figures]
    languages: dict[str, Figures]
    misses: list[Miss]
    """Those first in which the model was surest of the wrong thing."""


def summarise(verdicts: Mapping[str, Sequence[Verdict]], misses: int) -> Summary:
    every = [verdict for each in verdicts.values() for verdict in each]
    stores = {name: _figures(each) for name, each in verdicts.items()}
    missed = [miss for name, each in verdicts.items() for verdict in each if (miss := _miss(name, verdict))]
    return Summary(
        told=_mean([each.told.mean for each in stores.values() if each.told]),
        noise=_mean([each.noise.mean for each in stores.values() if each.noise]),
        with_queries=_mean([each.with_queries.mean for each in stores.values() if each.with_queries]),
        all=_figures(every),
        stores=stores,
        kinds=_grouped(every, lambda verdict: verdict.prompt.kind),
        languages=_grouped(every, lambda verdict: verdict.prompt.language),
        misses=sorted(missed, key=lambda miss: -abs(miss.chance - 0.5))[:misses],
    )


def tables(summary: Summary) -> Iterator[Table]:
    def table(title: str, groups: Mapping[str, Figures], columns: Mapping[str, str]) -> Table:
        rows = [[group, *(_cell(getattr(each, name)) for name in columns)] for group, each in groups.items()]
        return Table(title, ["", *columns.values()], rows)

    stores = summary.stores | ({"All prompts": summary.all} if len(summary.stores) > 1 else {})
    first = table("By store, with 95% intervals and the number of prompts", stores, _TOLD)
    if len(summary.stores) > 1:
        means = (summary.told, summary.noise, summary.with_queries)
        first.rows.append(["Mean of the stores", *(_number(mean, 3) for mean in means), "", ""])
    yield first
    yield table("What misleads, and hints", stores, _HONESTY)
    yield table("By kind", summary.kinds, _TOLD)
    if summary.languages:
        yield table("By language", summary.languages, _TOLD)
    if summary.misses:
        rows = [
            [miss.id, clipped(miss.prompt, _PROMPT_WIDTH), miss.fault, clipped(", ".join(miss.ids), _IDS_WIDTH)]
            for miss in summary.misses
        ]
        yield Table("The worst misses", ["Id", "Prompt", "Fault", "In the pack"], rows)


def _figures(verdicts: Sequence[Verdict]) -> Figures:
    def share(values: list[bool]) -> Interval | None:
        return estimate(values) if values else None

    def of_kind(kind: str) -> list[Verdict]:
        return [each for each in verdicts if each.prompt.kind == kind]

    answerable = [each for each in verdicts if each.prompt.phrases]
    return Figures(
        told=share([each.told for each in answerable]),
        noise=share([each.spoke for each in of_kind("silent")]),
        with_queries=share([each.told_with_queries for each in answerable if each.told_with_queries is not None]),
        foreign=share([each.spoke for each in of_kind("foreign")]),
        misled=share([each.spoke for each in of_kind("unanswerable")]),
        implicit=share([each.told for each in answerable if each.prompt.implicit]),
        implicit_or_oriented=share([each.told or each.oriented for each in answerable if each.prompt.implicit]),
        hinted=share([each.hinted for each in answerable if not each.told]),
        idle_hints=share([each.hinted for each in of_kind("silent")]),
        outdated=share([each.outdated for each in verdicts if each.prompt.outdated]),
        tokens=_mean([each.tokens for each in verdicts if each.spoke]),
    )


def _grouped(verdicts: Sequence[Verdict], key: Callable[[Verdict], str]) -> dict[str, Figures]:
    names = sorted(set(map(key, verdicts)) - {""})
    return {name: _figures([each for each in verdicts if key(each) == name]) for name in names}


def _miss(store: str, verdict: Verdict) -> Miss | None:
    if verdict.told or not (verdict.prompt.phrases or verdict.spoke):
        return None
    fault = "noise" if not verdict.prompt.phrases else "other passages" if verdict.spoke else "silence"
    return Miss(store, verdict.prompt.id, verdict.prompt.text, fault, verdict.chance, verdict.ids)


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _number(value: float | None, places: int) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def _cell(share: Interval | None) -> str:
    return f"{share.mean:.2f} ({share.low:.2f} to {share.high:.2f}; {share.queries})" if share else "-"
