"""One module for each tool whose memories Recall understands."""
