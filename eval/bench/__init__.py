"""The benchmark of speed, memory and disk, beside the peers."""
