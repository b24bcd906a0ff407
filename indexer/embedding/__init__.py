"""Opens embedding models, and pins those that Recall knows. Importing this package loads no runtime."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from indexer.errors import VectorsUnavailableError

if TYPE_CHECKING:
    from indexer.embedding.base import Embedder


NO_MODEL = "none"
GRANITE = "ibm-granite/granite-embedding-97m-multilingual-r2"
E5 = "intfloat/e5-small-v2"
DEFAULT_MODEL = GRANITE
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Profile(NamedTuple):
    """Pooling and length are read from the model's files, which the revision pins."""

    revision: str
    query_prefix: str = ""
    passage_prefix: str = ""
    max_tokens: int | None = None
    """A shorter window than the model allows, as attention costs the square of its length."""
    english_only: bool = False


PROFILES = {
    GRANITE: Profile("d0638e6c9b1f30388df3fd3187951b547c422883", max_tokens=512),
    E5: Profile("ffb93f3bd4047442299a41ebb6fa998a38507c52", "query: ", "passage: ", english_only=True),
    "sentence-transformers/all-MiniLM-L6-v2": Profile("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", english_only=True),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": Profile("e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
    RERANKER: Profile("233902d25c440f23af6f7d6e94d2946bac0bee0a"),
}


def full_name(name: str) -> str:
    """A known model may be named without its owner."""
    return next((known for known in PROFILES if known.partition("/")[2] == name), name)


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
