"""The project in which the real hosts work, and which their recorded events are replayed against."""

import subprocess
from datetime import UTC, datetime, timedelta

from driving import write

from recall import Recall
from recall.api import global_store

PINNED = "Amounts are whole cents, because floats lost a penny."
RELEVANT = "The invoice worker is slow when it reloads its font for each page."
ABOUT_THE_FILE = "Page margins are fixed by the print shop, so leave them alone."
FIX = "install the libcairo2 package"
GLOBAL = "My favourite invoice font is Garamond."
INSTRUCTION = "When the invoice worker is slow, profile it before changing anything."
ERROR = "ImportError: libcairo.so.2: cannot open shared object file"
ANSWER = "The worker reloaded the font for each invoice. It now uses Inter."
QUESTION = "Why is the invoice worker slow?"
INSTRUCTION_FILES = {"claude-code": "CLAUDE.md", "gemini": "GEMINI.md"}
NEWS = ("The van is blue.", "Lunch is at noon.", "Ann has the keys.", "Bins go out weekly.", "The lift is broken.")


def fact_of(host):
    return f"the staging database for {host} is called heron"


def prompt_of(host):
    return f"{QUESTION} Remember that {fact_of(host)}."


def open_shop(project, host):
    """Fill the project and its store. Later news keeps the failure out of the orientation."""
    write(project / "src/pdf.py", 'FONT = "Helvetica"\n')
    write(project / "src/build.sh", f'echo "{ERROR}" >&2\nexit 2\n')
    subprocess.run(["git", "init", "--quiet", "--initial-branch", "invoices", project], check=True)
    memory = Recall(project / ".recall", model="none")
    memory.index(write(project / INSTRUCTION_FILES.get(host, "AGENTS.md"), INSTRUCTION))
    memory.capture_failure(ERROR, cause="the image has no Cairo", fix=FIX)
    memory.add(RELEVANT, "pattern")
    memory.add(ABOUT_THE_FILE, "convention", files="src/pdf.py")
    memory.add(PINNED, pin=True)
    later = datetime.now(UTC) + timedelta(minutes=1)
    memory.index(
        write(project / "depot.jsonl", [{"text": text, "category": "fact", "created": str(later)} for text in NEWS])
    )
    Recall(global_store(), model="none").add(GLOBAL, "pattern")
    return memory
