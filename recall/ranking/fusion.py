"""Adjusts each leg's scores, and fuses the legs by reciprocal rank (RRF)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recall.ranking.context import from_neighbours, from_thread
from recall.ranking.decay import decay
from recall.ranking.mentions import by_author, in_period
from recall.ranking.pool import Column, Leg, Pool
from recall.search.question import Question
from recall.search.request import Request

# Far below the customary 60, under which being 60th in both legs beats being first in one.
RRF_K = 10
# The weakest match of a leg still counts as found.
_EPSILON = 1e-3


@dataclass(frozen=True)
class Ranking:
    fused: Column
    steps: dict[str, dict[str, Column]]
    """For each leg, every figure that went into its ranks."""

    def order(self) -> list[int]:
        order = np.argsort(-self.fused, kind="stable")
        return [int(index) for index in order[self.fused[order] > 0]]

    def legs_by_rank(self, index: int) -> list[str]:
        return sorted(self.steps, key=lambda name: np.nan_to_num(self.steps[name]["rank"][index], nan=np.inf))

    def explain(self, index: int) -> dict[str, Any]:
        def figures(steps: dict[str, Column]) -> dict[str, float]:
            values = {name: float(column[index]) for name, column in steps.items()}
            shown = {name: value for name, value in values.items() if value and not np.isnan(value)}
            return {name: int(value) if name == "rank" else round(value, 3) for name, value in shown.items()}

        return {leg: figures(steps) for leg, steps in self.steps.items()} | {"rrf": round(float(self.fused[index]), 4)}


def rank(question: Question, pool: Pool, request: Request) -> Ranking:
    """Adjustments act on scores and not on ranks, so that a clear lead survives them and a narrow one need not."""
    without = request.without
    scaled = {name: _scale(leg) for name, leg in pool.legs.items()}
    shared = {"dates": in_period(question, pool), "authors": by_author(question, pool)}
    shared["stage"] = np.array([request.favour.get(facts.category, 0.0) for facts in pool.facts])
    factor = np.ones(len(pool.facts)) if "decay" in without else decay(question, pool, request.half_life)
    steps = {}
    for name, leg in pool.legs.items():
        # A memory is not ranked down for lacking its vector: its keyword score stands in.
        base = np.where(leg.covers, scaled[name], np.maximum(scaled[name], scaled.get("keyword", 0.0)))
        context = {"neighbours": from_neighbours(pool, base), "thread": from_thread(pool, base)}
        bonuses = {signal: bonus for signal, bonus in (context | shared).items() if signal not in without}
        is_found = base + sum(bonuses.get(signal, 0.0) for signal in context) > 0
        adjusted = np.where(is_found, (base + sum(bonuses.values())) * factor, np.nan)
        steps[name] = {
            "rank": _ranks(adjusted),
            "score": leg.scores,
            "scaled": base,
            **bonuses,
            "decay": factor,
        }
    fused = sum((_reciprocal(leg["rank"]) for leg in steps.values()), np.zeros(len(pool.facts)))
    return Ranking(fused, steps)


def reciprocal_ranks(scores: Column) -> Column:
    """What one more leg with these scores adds."""
    return _reciprocal(_ranks(scores))


def _scale(leg: Leg) -> Column:
    """From 0 at the leg's floor to 1 at its best, which puts both legs and all queries on one scale."""
    spread = np.nanmax(leg.scores, initial=leg.floor) - leg.floor
    scaled = (leg.scores - leg.floor) / spread if spread > 0 else leg.scores * 0 + 1
    found: Column = np.nan_to_num(scaled.clip(_EPSILON))
    return found


def _ranks(scores: Column) -> Column:
    """From 1. Equal scores share a rank, and NaN has none."""
    return np.where(np.isnan(scores), np.nan, 1.0 + np.searchsorted(np.sort(-scores), -scores))


def _reciprocal(ranks: Column) -> Column:
    return np.nan_to_num(1 / (RRF_K + ranks))
