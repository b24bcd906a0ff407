"""Told and noise with their intervals, by store, kind and language."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from eval.prompts.measure import Verdict
from eval.report.tables import Table, clipped
from eval.scoring.metrics import Interval, estimate

_PROMPT_WIDTH, _IDS_WIDTH = 70, 50


@dataclass(frozen=True)
class Figures:
    told: Interval | None
    """The share of prompts with an answer whose pack holds it."""
    noise: Interval | None
    """The share of silent prompts whose pack is not empty."""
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
    """This and the next are means of the stores."""
    noise: float | None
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
        all=_figures(every),
        stores=stores,
        kinds=_grouped(every, lambda verdict: verdict.prompt.kind),
        languages=_grouped(every, lambda verdict: verdict.prompt.language),
        misses=sorted(missed, key=lambda miss: -abs(miss.chance - 0.5))[:misses],
    )


def tables(summary: Summary) -> Iterator[Table]:
    def table(name: str, groups: Mapping[str, Figures]) -> Table:
        rows = [
            [group, *map(_cell, (each.told, each.noise, each.outdated)), _number(each.tokens, 0)]
            for group, each in groups.items()
        ]
        return Table(f"By {name}", [name.capitalize(), "Told", "Noise", "Only the old value", "Tokens"], rows)

    stores = table("store", summary.stores)
    if len(summary.stores) > 1:
        stores.rows.extend(table("store", {"All prompts": summary.all}).rows)
        stores.rows.append(["Mean of the stores", _number(summary.told, 3), _number(summary.noise, 3), "", ""])
    yield stores._replace(title="By store, with 95% intervals and the number of prompts")
    yield table("kind", summary.kinds)
    if summary.languages:
        yield table("language", summary.languages)
    if summary.misses:
        rows = [
            [miss.id, clipped(miss.prompt, _PROMPT_WIDTH), miss.fault, clipped(", ".join(miss.ids), _IDS_WIDTH)]
            for miss in summary.misses
        ]
        yield Table("The worst misses", ["Id", "Prompt", "Fault", "In the pack"], rows)


def _figures(verdicts: Sequence[Verdict]) -> Figures:
    def share(values: list[bool]) -> Interval | None:
        return estimate(values) if values else None

    return Figures(
        told=share([each.told for each in verdicts if each.prompt.phrases]),
        noise=share([each.spoke for each in verdicts if not each.prompt.phrases]),
        outdated=share([each.misled for each in verdicts if each.prompt.outdated]),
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
