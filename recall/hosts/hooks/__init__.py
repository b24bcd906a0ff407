"""`recall hook`: answers Claude Code's hook events."""
