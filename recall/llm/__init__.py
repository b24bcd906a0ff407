"""What the user's own language model does for Recall. Importing it loads nothing."""
