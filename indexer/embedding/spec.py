"""Keeps a local model's files: finds or downloads them, reads their settings, and caches what is built from them."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from platformdirs import user_cache_path

from indexer.durable import flush_files
from indexer.embedding import GRANITE, PROFILES, RERANKER, Profile, full_name
from indexer.errors import VectorsUnavailableError
from indexer.memory import digest

# Change it whenever the results of the graph change: that retires cached graphs and stored vectors.
_GRAPH_VERSION = "onnx-int8-1"
_PLAIN_MODULES = {"Transformer", "Pooling", "Normalize"}
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
# The client's own time-outs can be raised without limit from the environment, so we ask first with ours.
_HUB_TIMEOUT_SECONDS = 8
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_TOKENIZERS = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
# What decides a known model's vectors. Another program may have fetched only some of its files.
_SETTINGS = ("tokenizer.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]

T = TypeVar("T")
Architecture = Literal["bert", "modernbert"]


class ModelSpec(NamedTuple):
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
    def fingerprint(self) -> str:
        """Vectors may be compared only if their fingerprints are equal.

        A model's two backends agree to a cosine of 0.99 and share one, so that vectors made on a GPU
        serve searches that start without torch.
        """
        precision = _GRAPH_VERSION if self.architecture else "torch"
        parts = (self.revision, self.query_prefix, self.passage_prefix, self.pooling, str(self.max_tokens))
        return digest(self.name, *parts, precision)[:16]


def describe(name: str, *, download: bool) -> ModelSpec:
    name = full_name(name)
    folder = _locate(name, download=download)
    try:
        return _read(name, folder)
    except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise VectorsUnavailableError(
            f"the model's files are damaged ({error}); delete {folder} and fetch the model again"
        ) from error


def _locate(name: str, *, download: bool) -> Path:
    """Return the folder that holds the model `name`."""
    folder = Path(name).expanduser()
    # A known name is never a folder, or a repository could swap the model by holding one of that name.
    if name not in PROFILES and (folder / "config.json").is_file():
        return folder.resolve()
    if not _HUB_NAME.fullmatch(name):
        raise VectorsUnavailableError(f"there is no model in {name}; give a hub name or a model's folder")
    if cached := _cached(name):
        return cached
    if not download:
        raise VectorsUnavailableError(
            f"the model {name} is not downloaded, or only in part; `recall index` downloads it"
        )
    return _download(name)


def _cached(name: str) -> Path | None:
    """Read the hub cache's documented layout, as importing the client would double a search's time."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "models--" + name.replace("/", "--"))
    try:
        revision = PROFILES[name].revision if name in PROFILES else (repository / "refs/main").read_text()
    except OSError:
        return None
    folder = repository / "snapshots" / revision.strip()
    return folder if _is_whole(name, folder) else None


def _is_whole(name: str, folder: Path) -> bool:
    needs: list[tuple[str, ...]] = [("config.json",), _TOKENIZERS]
    if name in PROFILES:
        needs += [(file,) for file in ("model.safetensors", *(_SETTINGS[:1] if name == RERANKER else _SETTINGS))]
    has_files = all(any(file.exists() for pattern in either for file in folder.glob(pattern)) for either in needs)
    return has_files and any(all(part.exists() for part in _shards(folder / weights)) for weights in _WEIGHTS)


def _shards(weights: Path) -> list[Path]:
    """Return the files that hold these weights. A large model lists several in an index."""
    try:
        names = json.loads(weights.with_name(f"{weights.name}.index.json").read_bytes())["weight_map"].values()
    except (OSError, ValueError, LookupError):
        return [weights]
    return [weights.parent / name for name in set(names)]


def _download(name: str) -> Path:
    from huggingface_hub import HfApi, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    revision = PROFILES[name].revision if name in PROFILES else None
    try:
        info = HfApi().model_info(name, revision=revision, timeout=_HUB_TIMEOUT_SECONDS)
        safe = any(file.rfilename.endswith(".safetensors") for file in info.siblings or ())
        # The weights come last, so that their presence means a whole download.
        with nullcontext() if sys.stderr and sys.stderr.isatty() else disable_progress_bars():
            for patterns in (["*.json", "*.txt", "*.model"], ["*.safetensors" if safe else "*.bin"]):
                folder = snapshot_download(
                    name, revision=revision, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES
                )
    except Exception as error:
        raise VectorsUnavailableError(
            f"the model {name} could not be downloaded ({type(error).__name__}); "
            "check its name and the network, then run `recall index`"
        ) from error
    return Path(str(folder))


def _read(name: str, folder: Path) -> ModelSpec:
    def settings(file: str) -> Any:
        return json.loads((folder / file).read_bytes()) if (folder / file).is_file() else {}

    config, sentence = settings("config.json"), settings("sentence_bert_config.json")
    from_hub = folder.parent.name == "snapshots"
    profile = PROFILES.get(name) or _infer_profile(name, folder, settings("config_sentence_transformers.json"))
    pooling = _pooling(settings("1_Pooling/config.json"))
    limits = (settings("tokenizer_config.json").get("model_max_length"), config.get("max_position_embeddings"))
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
    """Return a revision for a folder, which changes when one of its files is replaced."""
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
            flush_files([path])
            with suppress(PermissionError):
                path.replace(folder / path.name)
