"""Finds a model's files, and downloads them when asked to."""

import json
import os
import re
import sys
from contextlib import nullcontext
from pathlib import Path

from indexer.embedding.profiles import PROFILES, RERANKER
from indexer.errors import VectorsUnavailableError

# The client's own time-outs can be raised without limit from the environment, so we ask first with ours.
HUB_TIMEOUT_SECONDS = 8
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_TOKENIZERS = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
# What decides a known model's vectors. Another program may have fetched only some of its files.
_SETTINGS = ("tokenizer.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]


def locate(name: str, *, download: bool) -> Path:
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
        info = HfApi().model_info(name, revision=revision, timeout=HUB_TIMEOUT_SECONDS)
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
