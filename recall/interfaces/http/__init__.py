"""The JSON API, and the guard in front of all that `recall serve` offers."""
