"""The models that Recall knows: pinned, with what their own files do not say."""

from typing import NamedTuple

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
