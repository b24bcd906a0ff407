"""Connects agents to Recall by editing their own files, and leaves the rest of each file as it was."""
