"""The life of a memory: adding, finding, revising and forgetting it."""
