"""Search: query → terms, dates, filters → BM25 ‖ vectors → context → decay → RRF → hits."""
