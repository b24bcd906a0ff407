"""Writes `terms.json` and the default model's vectors. Run it after a change to the examples, analyser or model."""

import json

import numpy as np

from indexer.embedding import DEFAULT_MODEL, load_embedder
from recall.examples.texts import TERMS_FILE, count_example_terms
from recall.examples.vectors import SHIPPED, embed_examples, file_name

TERMS_FILE.write_text(
    json.dumps(count_example_terms(), ensure_ascii=False, sort_keys=True, separators=(",", ":")) + "\n", "utf-8"
)
embedder = load_embedder(DEFAULT_MODEL, download=True)
rows = embed_examples(embedder)
for old in SHIPPED.glob("*.npy"):
    old.unlink()
np.save(SHIPPED / file_name(embedder.fingerprint), rows)
