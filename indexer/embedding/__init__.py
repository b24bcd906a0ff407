"""Local embedding models. Importing this package loads no runtime."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.embedding.profiles import DEFAULT_MODEL, NO_MODEL
from indexer.errors import VectorsUnavailableError

if TYPE_CHECKING:
    from indexer.embedding.base import Embedder

__all__ = ["DEFAULT_MODEL", "NO_MODEL", "load_embedder"]


def load_embedder(name: str, *, download: bool = False, device: str | None = None) -> Embedder:
    """Open a model by hub name or folder: on ONNX Runtime if it can be, else on sentence-transformers.

    Naming a `device` asks for sentence-transformers. Without `download`, nothing touches the network.
    """
    from indexer.embedding.spec import describe

    if name == NO_MODEL:
        raise VectorsUnavailableError("the model is set to 'none'; choose one with --model")
    spec = describe(name, download=download)
    if spec.architecture and device is None:
        from indexer.embedding.onnx_backend import OnnxEmbedder

        return OnnxEmbedder(spec)
    from indexer.embedding.torch_backend import TorchEmbedder

    return TorchEmbedder(spec, device)
