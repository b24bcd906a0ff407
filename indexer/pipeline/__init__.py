"""Indexing: sources → Memory → redact → chunk → catalog and BM25 → embed → LanceDB."""
