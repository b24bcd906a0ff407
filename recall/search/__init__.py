"""Search: understand the request, retrieve a pool of passages from a snapshot, and rank it."""
