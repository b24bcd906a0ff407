"""Shows the progress of a long job on stderr: as bars, as occasional lines, or as JSON Lines."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from indexer.pipeline.progress import Progress

_UNITS = {"reading": "files", "embedding": "chunks", "namespaces": "rebuilt"}
_LINE_SECONDS = 10.0
_JSON_SECONDS = 1.0


@contextmanager
def progress_display(*, as_json: bool = False) -> Iterator[Progress]:
    if sys.stderr.isatty() and not as_json:
        with _bars() as progress:
            yield progress
    else:
        yield _Lines(as_json)


class _Pace:
    def __init__(self) -> None:
        self._started: dict[str, float] = {}

    def measure(self, stage: str, done: int, total: int) -> tuple[float, float | None]:
        """Return the rate so far, and the seconds left at that rate."""
        elapsed = time.monotonic() - self._started.setdefault(stage, time.monotonic())
        rate = done / elapsed if done and elapsed > 0 else 0.0
        return rate, (total - done) / rate if rate else None

    def describe(self, stage: str, done: int, total: int) -> str:
        rate, left = self.measure(stage, done, total)
        remaining = "" if left is None else f", {rate:,.0f}/s, {timedelta(seconds=round(left))} left"
        return f"{done:,}/{total:,} {_UNITS[stage]}{remaining}"


class _Lines(_Pace):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._shown = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        rate, left = self.measure(stage, done, total)
        waited = time.monotonic() - self._shown
        if self._as_json and (waited > _JSON_SECONDS or done in (0, total)):
            event = {"stage": stage, "done": done, "total": total, "rate": round(rate, 1)}
            line = json.dumps(event | {"seconds_left": None if left is None else round(left)})
        elif not self._as_json and waited > _LINE_SECONDS:
            line = f"{stage}: {self.describe(stage, done, total)}"
        else:
            return
        self._shown = time.monotonic()
        print(line, file=sys.stderr, flush=True)


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.TextColumn("{task.description:<9}"),
        rich.BarColumn(),
        rich.TextColumn("{task.fields[pace]}"),
    )
    pace, tasks = _Pace(), dict[str, rich.TaskID]()
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, pace="")
            bars.update(tasks[stage], completed=done, total=total, pace=pace.describe(stage, done, total))

        yield show
