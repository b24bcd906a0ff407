"""What each stage of a piece of work needs from memory."""

from typing import Literal, NamedTuple

from indexer.catalog.filters import Filter

StageName = Literal["plan", "design", "build", "test", "review"]

# In log-odds: it settles a close call, and does not overturn a clear one.
_BONUS = 1.2


class Stage(NamedTuple):
    categories: tuple[str, ...]
    standing: tuple[Filter, ...] = ()
    """What holds whatever the task is, and so shares no words with it."""

    @property
    def favour(self) -> dict[str, float]:
        return dict.fromkeys(self.categories, _BONUS)


STAGES: dict[str, Stage] = {
    "plan": Stage(("decision", "agreement", "preference", "plan", "spec")),
    "design": Stage(("decision", "agreement", "preference", "pattern", "convention", "spec")),
    "build": Stage(("failure", "learning", "lesson", "pattern")),
    "test": Stage(("failure", "metric"), (Filter(tags=("flaky",)), Filter(categories=("metric",)))),
    "review": Stage(
        ("feedback", "review", "preference", "lesson"),
        (Filter(categories=("feedback", "review")), Filter(tags=("review",))),
    ),
}
