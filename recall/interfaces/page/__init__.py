"""The page that `recall serve` shows."""
