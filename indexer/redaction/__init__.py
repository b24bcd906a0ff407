"""The gate that all text passes before it is stored, logged or sent on."""

from indexer.redaction.private import hide_private
from indexer.redaction.redactor import Destination, RedactionError, Redactor, Scanned

__all__ = ["Destination", "RedactionError", "Redactor", "Scanned", "hide_private"]
