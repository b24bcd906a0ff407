"""Writes `terms.json`. Run it after a change to the examples or to the analyser."""

import json

from recall.examples.texts import TERMS_FILE, count_example_terms

TERMS_FILE.write_text(
    json.dumps(count_example_terms(), ensure_ascii=False, sort_keys=True, separators=(",", ":")) + "\n", "utf-8"
)
