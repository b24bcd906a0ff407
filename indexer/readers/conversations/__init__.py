"""The conversations of agent hosts and chat services, with a module for each."""

from indexer.readers.conversations.conversation import Conversation
from indexer.readers.conversations.files import read_conversation

__all__ = ["Conversation", "read_conversation"]
