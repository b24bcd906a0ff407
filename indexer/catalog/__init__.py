"""The catalog: one SQLite file under `index/` with the memories, their chunks and the BM25 index."""
