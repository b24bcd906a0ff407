"""Bounds on input. Each is far above real use, and keeps one odd file from exhausting time or memory."""

MEGABYTE = 2**20
MAX_FILE_BYTES = 32 * MEGABYTE  # For what is parsed whole. JSON Lines are streamed and have no limit.
MAX_LINE_BYTES = 16 * MEGABYTE  # One record of JSON Lines. A transcript's pasted image takes a few MB.
MAX_FRONT_MATTER_LINES = 5_000
MAX_DEPTH = 64  # Of lists and objects within a field.
MAX_YAML_SIZE = MEGABYTE  # Characters of front matter, counting an alias as what it stands for.
MAX_WARNINGS = 20  # For one file; the rest are counted.

TOO_LARGE = f"larger than {MAX_FILE_BYTES // MEGABYTE} MB; split it, or save it as JSON Lines"
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
