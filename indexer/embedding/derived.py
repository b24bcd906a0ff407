"""The files that Recall derives from a model, once on each machine, and keeps in the user's cache."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from indexer.embedding.spec import ModelSpec
from indexer.errors import VectorsUnavailableError

T = TypeVar("T")


def open_derived(spec: ModelSpec, load: Callable[[Path], T], build: Callable[[ModelSpec, Path], None]) -> T:
    """Load from the model's folder in the cache. What is missing or damaged there is first built."""
    folder = user_cache_path("recall") / "graphs" / spec.fingerprint
    with suppress(Exception):
        return load(folder)
    with loading(spec):
        _publish(spec, build, folder)
        return load(folder)


@contextmanager
def loading(spec: ModelSpec) -> Iterator[None]:
    """Report any failure as one of the model's files."""
    try:
        yield
    except Exception as error:
        raise VectorsUnavailableError(
            f"the model {spec.name} cannot be loaded ({error}); delete {spec.folder} and fetch it again"
        ) from error


def _publish(spec: ModelSpec, build: Callable[[ModelSpec, Path], None], folder: Path) -> None:
    import tempfile

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as draft:
        build(spec, Path(draft))
        # A graph goes last, after the weights that it names. Racing builders write the same bytes,
        # so whichever finishes last does no harm.
        for path in sorted(Path(draft).iterdir(), key=lambda path: path.suffix == ".onnx"):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
            with suppress(PermissionError):
                path.replace(folder / path.name)
