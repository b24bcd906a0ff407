"""Run it to give the classes of recall/asynchronous.py a line for each method of the classes that they mirror."""

import inspect
import re
from pathlib import Path

from recall.api import Recall
from recall.conversations.conversation import Conversation

FILE = Path(inspect.getfile(Recall)).with_name("asynchronous.py")
BY_HAND = {"close", "conversation", "for_agent", "namespace", "watch"}


def methods(kind):
    return sorted(name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_"))


def derived():
    text = FILE.read_text("utf-8")
    for kind, others in ((Recall, BY_HAND), (Conversation, set())):
        lines = [f"    {name} = _awaited({kind.__name__}.{name})\n" for name in methods(kind) if name not in others]
        text = re.sub(rf"(method of {kind.__name__}\.\n)(?:    \w+ = _awaited.*\n)*", r"\1" + "".join(lines), text)
    return text


if __name__ == "__main__":
    FILE.write_text(derived(), "utf-8")
