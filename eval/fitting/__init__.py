"""Fits the relevance model to labelled data."""
