"""The conversations of agent hosts and chat services, with a module for each."""

from indexer.readers.conversations.files import read_conversation
from indexer.readers.conversations.transcript import Transcript

__all__ = ["Transcript", "read_conversation"]
