"""mempalace, in its own environment, searched through its own command."""

import json
import shutil
from itertools import islice
from pathlib import Path

from eval.bench.commands import Command
from eval.bench.ours import TOP
from eval.bench.processes import BenchError, Finished, execute, run_job
from eval.bench.results import MEMPALACE, Build, Measure
from eval.bench.text import Text
from eval.bench.vectors import Recorder, StandIn
from eval.bench.work import build_of, folder_of, recording_file, text_file
from eval.data.model import Document
from eval.systems.base import embed_whole
from indexer.embedding import load_embedder
from indexer.embedding.base import Passage
from indexer.errors import UsageError

_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 1000
_FILL = """
import json, sys
from mempalace.palace import get_collection

drawers = get_collection(sys.argv[1] + "/palace")
for batch in open(sys.argv[1] + "/drawers.jsonl", encoding="utf-8"):
    drawers.upsert(**json.loads(batch))
"""


def write_drawers(work: Path, size: int, real: int) -> None:
    """A job: the chunks, a batch on each line. The first have real vectors of mempalace's own model."""
    text, recording = Text.load(text_file(work)), recording_file(folder_of(work, MEMPALACE, size))
    recorder = Recorder(model := load_embedder(_MODEL, download=True))
    recorder.embed_passages([Passage("", piece.text) for piece in text.pieces(real)])
    recorder.save(recording)
    embedder, pieces = StandIn(model, recording), text.pieces(size)
    with (folder_of(work, MEMPALACE, size) / "drawers.jsonl").open("w", encoding="utf-8") as file:
        while some := [Document(id=piece.id, text=piece.text) for piece in islice(pieces, _BATCH)]:
            batch = {
                "ids": [each.id for each in some],
                "documents": [each.text for each in some],
                "metadatas": [{"wing": "notes", "room": "general", "source_file": f"{each.id}.md"} for each in some],
                "embeddings": embed_whole(embedder, some).tolist(),
            }
            print(json.dumps(batch), file=file)


def find_mempalace(path: Path) -> Path:
    """Its command, given that or its virtual environment."""
    if found := shutil.which(path / "bin" / "mempalace" if path.is_dir() else path):
        return Path(found).absolute()
    raise UsageError(f"there is no mempalace at {path}; give its command or its virtual environment")


class Mempalace:
    def __init__(self, program: Path, work: Path, size: int) -> None:
        self._program, self._work, self._size = program, work, size
        self.folder = folder_of(work, MEMPALACE, size)

    def version(self) -> str:
        return execute([self._program, "--version"], self._work, settings=self._settings()).stdout.strip()

    def build(self, real: int) -> Build:
        """Mining a few files a second would take longer than all else, so its library is given the drawers."""
        run_job(write_drawers, self._work, self._size, real)
        python = self._program.resolve().with_name("python")
        done = execute([python, "-c", _FILL, self.folder], self._work, settings=self._settings())
        (self.folder / "drawers.jsonl").unlink()
        if done.failure:
            raise BenchError(f"mempalace cannot store the text ({done.failure}); version 3.11 is known to work")
        return build_of(MEMPALACE, self._size, done, self.folder / "palace")

    def search(self) -> Command:
        def run(query: str) -> Finished:
            return self._run("search", "--results", TOP, "--", query)

        return Command(
            MEMPALACE,
            Measure.SEARCH,
            self._size,
            run,
            lambda done: None if ".md" in done.stdout else "it found nothing",
        )

    def _run(self, *arguments: object) -> Finished:
        command = [self._program, "--palace", self.folder / "palace", *arguments]
        return execute(command, self._work, settings=self._settings())

    def _settings(self) -> dict[str, str]:
        """No telemetry, no resident process, and nothing of the user's own palace."""
        return {
            "ANONYMIZED_TELEMETRY": "False",
            "ORT_DISABLE_TELEMETRY": "1",
            "MEMPALACE_HUB_FORWARD": "0",
            "MEMPALACE_CONFIG_DIR": str(self._work / "mempalace-config"),
        }
