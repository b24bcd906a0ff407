"""No run of writes, git commands, moves, pulled patterns and wrong clocks loses, revives or leaks anything.

The model of a checkout is the set of actions that have reached it. Where two actions on one memory did not know
of each other, either may win; otherwise the later one must. `RECALL_FAULTS=long` runs many more examples.
"""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

from driving import write
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from stores import git, word

from indexer.ledger import LedgerEntry, sortable
from indexer.store.layout import Layout
from recall import Recall

LONG = os.environ.get("RECALL_FAULTS") == "long"
PLACES = st.sampled_from(["main", "tree", "clone"])
CHOICES = st.integers(0, 3)
CLOCKS = st.sampled_from([0, 0, 400, -400])


@dataclass(frozen=True, eq=False)
class Action:
    id: str
    result: str
    """A status, or "forgotten"."""
    knew: frozenset


@dataclass
class Checkout:
    folder: Path
    private: set
    unmerged: set
    """What was done in the worktree, which its main checkout knows at once."""
    committed: set = field(default_factory=set)

    @property
    def memory(self):
        return Recall(self.folder / ".recall", model="none")

    @property
    def actions(self):
        return self.committed | self.private | self.unmerged

    def git(self, *arguments):
        return git("-c", "core.editor=true", *arguments, cwd=self.folder)

    def listing(self):
        return {each.id: (each.text, each.status) for each in self.memory.list(status="all")}


class GitLife(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root, self.numbers = Path(tempfile.mkdtemp(dir=".")).resolve(), count()
        self.texts, self.keys, self.private, self.origins = {}, {}, set(), {}
        main = Checkout(self.root / "main", set(), set())
        main.memory.create()
        main.git("init", "-b", "main")
        self.commit(main)
        main.git("worktree", "add", self.root / "tree")
        main.git("clone", ".", self.root / "clone")
        tree = Checkout(self.root / "tree", main.private, main.unmerged)
        clone = Checkout(self.root / "clone", set(), set())
        self.places = {"main": main, "tree": tree, "clone": clone}
        self.changed = set()

    def commit(self, here):
        here.git("add", "--all", "--force")
        here.git("commit", "--allow-empty", "-m", "Work")

    def did(self, place, results, *, privately=False):
        here = self.places[place]
        if privately:
            assert here.git("status", "--porcelain") == ""
        for name, result in results.items():
            is_private = privately or name in self.private
            action = Action(name, result, frozenset(here.actions if is_private else here.committed | here.unmerged))
            (here.private if is_private else here.committed).add(action)
            is_by_hand = name not in self.origins and name not in self.keys
            if place == "tree" and not (is_private or is_by_hand):
                here.unmerged.add(action)
            self.origins.setdefault(name, action)
        self.commit(here)
        self.changed |= {name for name, each in self.places.items() if each.private is here.private}

    def pick(self, place, at, status=None):
        """One of the oldest memories, so that branches often meet on the same one."""
        here = self.places[place]
        listed, held = here.listing(), here.committed | here.private
        names = [name for name in listed if self.origins[name] in held and status in (None, listed[name][1])]
        return sorted(names, key=list(self.texts).index)[at % len(names)] if names else None

    @staticmethod
    def clock(days):
        def now(action, ref, content_hash, by=None):
            return LedgerEntry(action, ref, content_hash, sortable(datetime.now(UTC) + timedelta(days)), by)

        return patch.object(LedgerEntry, "now", now)

    @rule(place=PLACES, key=st.sampled_from([None, "k"]), private=st.booleans(), days=CLOCKS)
    def add(self, place, key, private, days):
        here, text = self.places[place], word(next(self.numbers))
        current = [each.id for each in here.memory.list(key=key)] if key else []
        options = {
            "sensitivity": "private" if private else None,
            "created": datetime.now(UTC) + timedelta(max(0, days)),
        }
        with self.clock(days):
            saved = here.memory.add(text, key=key, **options)
        assert saved.status == "active"
        self.texts[saved.id], self.keys[saved.id] = text, key
        self.private |= {saved.id} if private else set()
        self.did(place, dict.fromkeys(current, "superseded") | {saved.id: "active"}, privately=private)

    @rule(place=PLACES)
    def add_a_file_of_records(self, place):
        texts = {f"r{number}": word(number) for number in (next(self.numbers), next(self.numbers))}
        records = [{"id": name, "text": text, "created": "2026-01-01"} for name, text in texts.items()]
        write(self.places[place].folder / f".recall/memories/{min(texts)}.jsonl", records)
        self.texts |= texts
        self.did(place, dict.fromkeys(texts, "active"))

    @rule(place=PLACES, at=CHOICES, days=CLOCKS)
    def archive_or_restore(self, place, at, days):
        if name := self.pick(place, at):
            here = self.places[place]
            key = here.memory.get(name).key
            status = "archived" if here.memory.get(name).status == "active" else "active"
            current = [each.id for each in here.memory.list(key=key)] if key and status == "active" else []
            with self.clock(days):
                assert here.memory.edit(name, status=status).status == status
            self.did(place, dict.fromkeys(current, "superseded") | {name: status}, privately=name in self.private)

    @rule(place=PLACES, new=CHOICES, old=CHOICES, days=CLOCKS)
    def supersede(self, place, new, old, days):
        new, old = self.pick(place, new, "active"), self.pick(place, old, "active")
        if new != old:
            with self.clock(days):
                key = self.places[place].memory.edit(new, supersedes=old).key
            inherited = {new: "active"} if key and not self.keys.get(new) else {}
            self.keys |= dict.fromkeys(inherited, key)
            self.did(place, {old: "superseded"} | inherited, privately=new in self.private)

    @rule(place=PLACES, at=CHOICES)
    def tag(self, place, at):
        if name := self.pick(place, at):
            self.places[place].memory.edit(name, tags=word(next(self.numbers)))
            self.did(place, {}, privately=name in self.private)

    @rule(place=PLACES, at=CHOICES, days=CLOCKS)
    def forget(self, place, at, days):
        if name := self.pick(place, at):
            with self.clock(days):
                self.places[place].memory.forget(name)
            self.did(place, {name: "forgotten"}, privately=name in self.private)

    @rule(place=PLACES, other=PLACES, how=st.sampled_from(["merge", "rebase"]))
    def pull(self, place, other, how):
        """A conflict within a file goes to one side. Where one side has deleted the file, it is kept."""
        here, there = self.places[place], self.places[other]
        here.git("fetch", there.folder, "HEAD")
        command = (how, "-X", "ours", "FETCH_HEAD")
        while command:
            try:
                here.git(*command)
                command = ()
            except subprocess.CalledProcessError as error:
                assert "CONFLICT" in error.stdout, error.stderr
                here.git("add", "-A")
                command = (how, "--continue")
        here.committed |= there.committed
        self.changed.add(place)

    @rule()
    def remove_the_worktree_and_make_it_again(self):
        main, tree = self.places["main"], self.places["tree"]
        main.git("worktree", "remove", "--force", tree.folder)
        main.git("worktree", "add", tree.folder, "tree")
        self.changed |= {"main", "tree"}

    @rule(place=st.sampled_from(["main", "clone"]))
    def move(self, place):
        here = self.places[place]
        here.folder = here.folder.rename(self.root / f"moved-{next(self.numbers)}")
        self.places["main"].git("worktree", "repair")
        self.changed |= {place, "tree"}

    @rule(place=PLACES)
    def lose_the_index(self, place):
        before = self.places[place].listing()
        shutil.rmtree(Layout.at(self.places[place].folder / ".recall").index)
        assert self.places[place].listing() == before

    @rule(place=PLACES)
    def clean(self, place):
        self.places[place].git("clean", "-ffdx")
        self.changed.add(place)

    @rule(place=PLACES)
    def stash_search_and_pop(self, place):
        here = self.places[place]
        before, scratch = here.listing(), write(here.folder / "scratch.txt", "Something to stash")
        here.git("stash", "--all")
        assert here.listing() == before
        here.git("stash", "pop")
        scratch.unlink()

    @rule(place=PLACES)
    def index_under_a_pattern_that_is_then_reverted(self, place):
        here = self.places[place]
        config = here.folder / ".recall/config.toml"
        write(config, config.read_text() + "[redaction]\npatterns = ['[g-z]{2}']\n")
        self.commit(here)
        here.memory.index()
        here.git("revert", "HEAD")
        self.changed.add(place)

    def teardown(self):
        for here in self.places.values():
            history = here.git("log", "--patch", "--text")
            assert not [name for name in self.private if self.texts[name] in history]

    @invariant()
    def nothing_is_lost_or_revived(self):
        while self.changed:
            here = self.places[self.changed.pop()]
            listed, actions = here.listing(), here.actions
            forgotten = {each.id for each in actions if each.result == "forgotten"}
            reached = {name for name, origin in self.origins.items() if origin in actions}
            assert {name: text for name, (text, _) in listed.items()} == {
                name: self.texts[name] for name in reached - forgotten
            }
            for name, (_, status) in listed.items():
                assert status in self.allowed(here, name), name
            assert len(here.memory.list(key="k")) <= 1

            for name in (name for name, (_, status) in listed.items() if status == "superseded"):
                assert name not in self.successors(here, name, listed), "they hide one another"

    @staticmethod
    def successors(here, name, listed):
        found = []
        while (name := here.memory.get(name).superseded_by) in listed.keys() - found:
            found.append(name)
        return found

    def allowed(self, here, name):
        about = [each for each in here.actions if each.id == name]
        last = [each for each in about if not any(each in later.knew for later in about)]
        allowed = {each.result for each in last}
        rivals = (
            each for each in here.actions if each.id != name and self.keys.get(each.id) and each.result == "active"
        )
        if self.keys.get(name) and any(rival not in each.knew for rival in rivals for each in last):
            allowed.add("superseded")
        if "active" not in allowed and any(
            name in each.message for each in here.memory.doctor() if "cycle" in each.message
        ):
            allowed.add("active")
        return allowed


def test_nothing_is_lost_or_revived_in_a_teams_git_life(project):
    limits = settings(
        max_examples=40 if LONG else 2,
        stateful_step_count=40 if LONG else 20,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(int(os.environ.get("RECALL_FAULTS_SEED", 0)))(GitLife), settings=limits)
