"""A local model: everything that decides its vectors, read from its files, and the files derived from them."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from platformdirs import user_cache_path

from indexer.embedding.hub import locate
from indexer.embedding.profiles import GRANITE, PROFILES, Profile, full_name
from indexer.errors import VectorsUnavailableError
from indexer.memory import digest

# Change it whenever the results of the graph change: that retires cached graphs and stored vectors.
_GRAPH_VERSION = "onnx-int8-1"
_PLAIN_MODULES = {"Transformer", "Pooling", "Normalize"}
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}

T = TypeVar("T")
Architecture = Literal["bert", "modernbert"]


@dataclass(frozen=True)
class ModelSpec:
    name: str
    folder: Path
    revision: str
    query_prefix: str
    passage_prefix: str
    pooling: str
    max_tokens: int
    architecture: Architecture | None
    """The kind of graph that Recall can build for it, if any."""

    @property
    def runs_on_onnx(self) -> bool:
        return self.architecture is not None

    @property
    def fingerprint(self) -> str:
        """Vectors may be compared only if their fingerprints are equal.

        A model's two backends agree to a cosine of 0.99 and share one, so that vectors made on a GPU
        serve searches that start without torch.
        """
        precision = _GRAPH_VERSION if self.runs_on_onnx else "torch"
        parts = (self.revision, self.query_prefix, self.passage_prefix, self.pooling, str(self.max_tokens))
        return digest(self.name, *parts, precision)[:16]


def describe(name: str, *, download: bool) -> ModelSpec:
    name = full_name(name)
    folder = locate(name, download=download)
    try:
        return _read(name, folder)
    except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise VectorsUnavailableError(
            f"the model's files are damaged ({error}); delete {folder} and fetch the model again"
        ) from error


def _read(name: str, folder: Path) -> ModelSpec:
    def settings(file: str) -> Any:
        return json.loads((folder / file).read_bytes()) if (folder / file).is_file() else {}

    config, sentence = settings("config.json"), settings("sentence_bert_config.json")
    from_hub = folder.parent.name == "snapshots"
    profile = PROFILES.get(name) or _infer_profile(name, folder, settings("config_sentence_transformers.json"))
    pooling = _pooling(settings("1_Pooling/config.json"))
    limits = (
        settings("tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings"),
    )
    plain = (
        not sentence.get("do_lower_case")
        and {module["type"].rpartition(".")[2] for module in settings("modules.json")} <= _PLAIN_MODULES
        and (folder / "model.safetensors").exists()
        and (folder / "tokenizer.json").exists()
    )
    return ModelSpec(
        name=name if from_hub and not Path(name).is_dir() else str(folder),
        folder=folder,
        revision=folder.name if from_hub else _stamp(folder),
        query_prefix=profile.query_prefix,
        passage_prefix=profile.passage_prefix,
        pooling=pooling,
        max_tokens=profile.max_tokens or int(sentence.get("max_seq_length") or min(filter(None, limits), default=512)),
        architecture=_architecture(config, profile, pooling) if plain else None,
    )


def _architecture(config: dict[str, Any], profile: Profile, pooling: str) -> Architecture | None:
    kind = config.get("model_type")
    if kind == "bert" and config.get("hidden_act") == "gelu" and pooling in _POOLING_FLAGS.values():
        return "bert" if config.get("position_embedding_type", "absolute") == "absolute" else None
    # Other ModernBERTs differ in activation, pooling and tokenizer, and stay on sentence-transformers.
    return "modernbert" if kind == "modernbert" and profile == PROFILES[GRANITE] else None


def _infer_profile(name: str, folder: Path, settings: dict[str, Any]) -> Profile:
    """A copy of a known model keeps its prefixes; any other model may declare its own."""
    for known, profile in PROFILES.items():
        if folder.name == profile.revision or Path(name).name == Path(known).name:
            return profile
    prompts = settings.get("prompts") or {}
    return Profile("", prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")


def _pooling(settings: dict[str, Any]) -> str:
    flags = [_POOLING_FLAGS.get(key, key) for key, on in settings.items() if "mode_" in key and on is True]
    return str(settings.get("pooling_mode") or "+".join(flags) or "mean")


def _stamp(folder: Path) -> str:
    """Stands in for the revision of a folder: it changes when one of its files is replaced."""
    files = sorted((file.name, file.stat()) for file in folder.iterdir() if file.is_file())
    return digest(*(f"{name} {stat.st_size} {stat.st_mtime_ns}" for name, stat in files))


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
