"""Any run of adds, supersessions, forgetting, moves and lost indexes agrees with a dictionary."""

import shutil
import tempfile
from pathlib import Path

from driving import files_holding, write
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from recall import Recall

WORDS = st.sampled_from(["aardvarks", "bandicoots", "capybaras", "dugongs", "echidnas"])


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.moves = Path(tempfile.mkdtemp(dir=".")).resolve(), 0
        self.model, self.successors = {}, {}
        self.open()

    def open(self):
        self.moves += 1
        self.root = self.folder / str(self.moves) / ".recall"
        self.memory = Recall(self.root, model="none")
        self.memory.index()

    def pick(self, at):
        return list(self.model)[at % len(self.model)]

    def having(self, **wanted):
        return [name for name, known in self.model.items() if wanted.items() <= known.items()]

    @rule(text=WORDS, key=st.sampled_from([None, "a", "b"]), replaces=st.none() | st.integers(0, 9))
    def add(self, text, key, replaces):
        old = [self.pick(replaces)] if self.model and replaces is not None else []
        twins = set(self.having(text=text, status="active", **({"key": key} if key else {}))) - set(old)
        saved = self.memory.add(text, key=key, supersedes=old)
        assert saved.id in twins if twins else saved.id not in self.model
        if saved.repeat:
            key = self.model[saved.id]["key"]
        # A memory that has been replaced stands for the last of its chain, whose key is inherited.
        old = [
            name for name in map(self.last_of, old) if name != saved.id and self.model[name]["status"] == "active"
        ] + old
        key = key or next((self.model[name]["key"] for name in old if self.model[name]["status"] == "active"), None)
        self.model.setdefault(saved.id, {"text": text, "status": "active", "seen": 0})["seen"] += 1
        self.model[saved.id]["key"] = key
        for name in {*old[:1], *(self.having(key=key, status="active") if key else ())} - {saved.id}:
            self.model[name]["status"] = "superseded"
            self.successors.setdefault(name, saved.id)

    def last_of(self, name):
        while self.successors.get(name) in self.model:
            name = self.successors[name]
        return name

    @precondition(lambda self: self.having(status="active"))
    @rule()
    def archive(self):
        name = self.having(status="active")[0]
        self.memory.edit(name, status="archived")
        self.model[name]["status"] = "archived"

    @precondition(lambda self: self.model)
    @rule(at=st.integers(0, 9))
    def forget(self, at):
        name = self.pick(at)
        text, backup = self.model[name]["text"], write(self.folder / "backup.jsonl", self.memory.export().records)
        self.memory.forget(name, alone=False)
        assert self.memory.import_(backup).imported == 0
        assert files_holding(self.root, text[:-1]) == []
        self.model = {name: known for name, known in self.model.items() if known["text"] != text}

    @precondition(lambda self: self.model)
    @rule()
    def move(self):
        file = write(self.folder / "export.jsonl", self.memory.export().records)
        self.open()
        assert self.memory.import_(file).imported == len(self.model)

    @rule()
    def lose_the_index(self):
        shutil.rmtree(self.root / "index")

    @invariant()
    def agrees(self):
        assert self.model == {
            each.id: {"text": each.text, "key": each.key, "status": each.status, "seen": each.seen_count}
            for each in self.memory.list(status="all")
        }
        hits = self.memory.search("aardvarks bandicoots capybaras dugongs echidnas", 100).hits
        assert {hit.id for hit in hits} == set(self.having(status="active"))


def test_the_store_agrees_with_a_model(project):
    limits = settings(
        max_examples=5, stateful_step_count=20, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(5)(Life), settings=limits)
