"""Adjusts each leg's scores, fuses the legs by reciprocal rank (RRF), and applies the decay."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recall.query.question import Question
from recall.query.request import Request
from recall.ranking.context import from_neighbours, from_thread, substance
from recall.ranking.decay import decay
from recall.ranking.mentions import by_author, in_period
from recall.ranking.pool import Column, Leg, Pool

# Far below the customary 60, under which being 60th in both legs beats being first in one.
RRF_K = 10
# The weakest match of a leg still counts as found.
_FOUND = 1e-3
# Too little to change a rank, and enough to settle a tie between two.
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Ranking:
    fused: Column
    decay: Column
    steps: dict[str, dict[str, Column]]
    """For each leg, every figure that went into its ranks."""

    @property
    def scores(self) -> Column:
        return self.fused * self.decay

    def order(self) -> list[int]:
        order = np.argsort(-self.scores, kind="stable")
        indices: list[int] = order[self.fused[order] > 0].tolist()
        return indices

    def legs_by_rank(self, index: int) -> list[str]:
        ranks = {name: steps["rank"][index] for name, steps in self.steps.items()}
        return sorted((name for name in ranks if ranks[name] > 0), key=ranks.__getitem__)

    def explain(self, index: int) -> dict[str, Any]:
        def figures(steps: dict[str, Column]) -> dict[str, float]:
            values = {name: float(column[index]) for name, column in steps.items()}
            shown = {name: value for name, value in values.items() if value and not np.isnan(value)}
            return {name: int(value) if name == "rank" else round(value, 3) for name, value in shown.items()}

        totals = {"rrf": round(float(self.fused[index]), 4), "decay": round(float(self.decay[index]), 3)}
        return {leg: figures(steps) for leg, steps in self.steps.items()} | totals


def rank(question: Question, pool: Pool, request: Request) -> Ranking:
    def used(signals: dict[str, Column]) -> dict[str, Column]:
        return {name: column for name, column in signals.items() if name not in request.without}

    size = len(pool.facts)
    scaled = {name: _scale(leg) for name, leg in pool.legs.items()}
    favour = np.array([request.favour.get(facts.category, 0.0) for facts in pool.facts])
    mentions = used({"dates": in_period(question, pool), "authors": by_author(question, pool), "stage": favour})
    factor = used({"substance": substance(pool)}).get("substance", np.ones(size))
    fused, strength, steps = np.zeros(size), np.zeros(size), {}
    for name, leg in pool.legs.items():
        # A memory is not ranked down for lacking its vector: its keyword score stands in.
        base = np.where(leg.covers, scaled[name], np.maximum(scaled[name], scaled.get("keyword", 0.0)))
        context = used({"neighbours": from_neighbours(pool, base), "thread": from_thread(pool, base)})
        matched = (base + sum(context.values())) * factor
        adjusted = np.where(matched > 0, matched + sum(mentions.values()), np.nan)
        steps[name] = {"rank": _ranks(adjusted), "score": leg.scores, "scaled": base, **context, **mentions}
        steps[name]["substance"] = matched - matched / factor
        fused += _reciprocal(steps[name]["rank"])
        strength += np.nan_to_num(adjusted)
    fused += _TIE_BREAK * strength
    if "decay" in request.without:
        return Ranking(fused, np.ones(size), steps)
    return Ranking(fused, decay(question, pool, fused, strength, request.half_life), steps)


def reciprocal_ranks(scores: Column) -> Column:
    """What one more leg with these scores adds."""
    return _reciprocal(_ranks(scores))


def _scale(leg: Leg) -> Column:
    """From 0 at the leg's floor to 1 at its best, which puts both legs and all queries on one scale."""
    spread = np.nanmax(leg.scores, initial=leg.floor) - leg.floor
    scaled = (leg.scores - leg.floor) / spread if spread > 0 else leg.scores * 0 + 1
    # What a named period has brought in from below the floor keeps its order.
    found: Column = np.nan_to_num(np.maximum(scaled, _FOUND / (2 - scaled)))
    return found


def _ranks(scores: Column) -> Column:
    """From 1. Equal scores share a rank, and NaN has none."""
    return np.where(np.isnan(scores), np.nan, 1.0 + np.searchsorted(np.sort(-scores), -scores))


def _reciprocal(ranks: Column) -> Column:
    return np.nan_to_num(1 / (RRF_K + ranks))
