"""A real BERT with random weights, which loads and runs in milliseconds. Equal words give it close vectors."""

import atexit
import json
import shutil
import string
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from indexer.embedding import load_embedder
from recall.examples import example_vectors

_WIDTH, _LENGTH = 64, 512


@cache
def tiny_model(seed=0):
    """Return its folder. Models of different seeds have one width, and vectors that cannot be compared."""
    folder = Path(tempfile.mkdtemp(prefix="tiny-bert-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    config = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 0, "num_attention_heads": 1}
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-12}))
    tokenizer = _tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    tensors = {
        "word_embeddings.weight": np.random.default_rng(seed).normal(size=(tokenizer.get_vocab_size(), _WIDTH)),
        "position_embeddings.weight": np.zeros((_LENGTH, _WIDTH)),
        "token_type_embeddings.weight": np.zeros((2, _WIDTH)),
        "LayerNorm.weight": np.ones(_WIDTH),
        "LayerNorm.bias": np.zeros(_WIDTH),
    }
    save_file({f"embeddings.{k}": v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    graph = user_cache_path("recall") / "graphs" / load_embedder(str(folder)).fingerprint
    atexit.register(shutil.rmtree, graph, ignore_errors=True)
    return str(folder)


def _tokenizer():
    letters = string.ascii_lowercase + string.digits
    pieces = [*letters, *(first + second for first in letters for second in letters)]
    words = ["[UNK]", "[CLS]", "[SEP]", *pieces, *(f"##{piece}" for piece in pieces)]
    tokenizer = Tokenizer(models.WordPiece({word: at for at, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return tokenizer


class Recording:
    """An embedder that keeps the text of each passage that it is given, and may call back before each batch."""

    def __init__(self, seed=0, before_batch=lambda: None):
        self._real = load_embedder(tiny_model(seed))
        self.name, self.fingerprint = self._real.name, self._real.fingerprint
        self.embed_queries = self._real.embed_queries
        example_vectors(self._real)  # So that only the store's passages are recorded.
        self.before_batch = before_batch
        self.texts = []

    def embed_passages(self, passages):
        self.before_batch()
        self.texts += [passage.text for passage in passages]
        return self._real.embed_passages(passages)
