"""What a search is asked: its request, and the terms and dates in its text."""
