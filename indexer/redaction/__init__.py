"""The gate that all text passes before it is stored, logged or sent on."""

from indexer.redaction.addresses import address_terms
from indexer.redaction.private import hide_private
from indexer.redaction.redactor import Destination, RedactionError, Redactor, Scanned, policy

__all__ = ["Destination", "RedactionError", "Redactor", "Scanned", "address_terms", "hide_private", "policy"]
