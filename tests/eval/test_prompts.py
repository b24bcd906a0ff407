"""`recall-eval prompts` and `fit`, and the regression gate on the sample store's prompts."""

import json
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from driving import write
from platformdirs import user_cache_path
from tiny_model import tiny_model
from typer.testing import CliRunner

from eval.cli.main import app
from eval.datasets import DataError
from eval.gate import ASIDES, CHATTER
from eval.prompts import load_prompt_sets, measure, summarise
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Passage
from recall import Recall
from recall.api import global_store
from recall.examples import DATA, PROMPT_KINDS, count_example_terms, example_vectors, file_name, term_counts, texts
from recall.search.features import PASSAGE_FEATURES, QUESTION_FEATURES, RULE_FEATURES
from recall.search.newest import MATCHES, SIGNS
from recall.search.rank import WEIGHTS_FILE

SETS = Path(__file__).parents[2] / "datasets" / "prompts"


def evaluate(*arguments):
    done = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def write_set(name, facts, silent):
    write(f"{name}/store/notes.jsonl", [{"text": text} for text in facts.values()])
    prompts = [{"prompt": prompt, "phrases": [text], "language": "en"} for prompt, text in facts.items()]
    write(f"{name}/prompts.jsonl", [*prompts, *({"prompt": prompt, "kind": "silent"} for prompt in silent)])


# A few prompts under what was measured, as quantised vectors differ a little between processors.
@pytest.mark.parametrize(("model", "least"), [(None, 0.68), ("none", 0.3), ("e5-small-v2", 0.4)])
def test_the_sample_stores_prompts_keep_their_floor(model, least):
    (sample,) = load_prompt_sets([SETS / "sample"])
    summary = summarise({"sample": measure(sample, model)}, 0)
    assert summary.told >= least
    assert summary.noise <= 0.1
    assert summary.all["outdated"].mean <= 0.125


def test_told_noise_and_misses_are_counted(project):
    Recall(global_store(), model="none").add("Walruses bask on ice floes.")
    facts = {"when are vans washed": "Vans are washed on Sundays.", "walruses bask on ice floes": "Crates hold ten."}
    write_set("depot", facts, ["thanks", "vans washed"])
    write("depot/notes.jsonl", [{"text": "Fridges are kept at four degrees.", "created": "2026-01-05"}])
    result = json.loads(evaluate("prompts", "depot", "--model", "none", "--json"))
    assert (result["told"], result["noise"], result["languages"]["en"]["told"]["queries"]) == (0.5, 0.5, 2)
    assert {(miss["id"], miss["fault"]) for miss in result["misses"]} == {("2", "silence"), ("4", "noise")}
    assert "The worst misses" in evaluate("prompts", ".", "--model", "none")
    assert not (project / "depot/store/.recall").exists()


@pytest.mark.parametrize(
    ("prompt", "fault"),
    [
        ({"prompt": "x", "kind": "document"}, "prompts.jsonl:1: a silent prompt has no 'phrases'"),
        ({"prompt": "x", "phrases": ["--"]}, "no letter or digit"),
        ({"prompt": "x", "now": "noon"}, "is no time"),
        ({"phrases": ["x"]}, "add the field 'prompt'"),
    ],
)
def test_a_wrong_prompt_is_named(project, prompt, fault):
    write("set/store/a.md", "A")
    write("set/prompts.jsonl", [prompt])
    with pytest.raises(DataError, match=fault):
        load_prompt_sets([Path("set")])


def test_a_fit_writes_weights_that_rank_a_set_that_was_left_out(project):
    facts = {
        "depot": {"when are crates washed": "Crates are washed on Sundays.", "van size": "A van holds ninety."},
        "garden": {"when to fill crates": "Fill the crates in September.", "pond depth": "The pond is a metre deep."},
        "shop": {"deposit on crates": "The deposit on crates is two pounds.", "till hours": "The till opens at nine."},
    }
    for name, answers in facts.items():
        write_set(f"sets/{name}", answers, ["thanks", f"tell me a joke about crates in a {name}"])
    evaluate("fit", "sets", "--out", "weights.json", "--left-out", "without", "--foreign", "0.4")
    fitted = json.loads(Path("weights.json").read_text())
    assert min(weight for each in fitted.values() for weight in each["passage"].values()) > 0
    assert ("closeness" in fitted["hybrid"]["passage"], "closeness" in fitted["keyword"]["passage"]) == (True, False)
    assert json.loads(evaluate("prompts", "sets", "--weights", "without", "--json"))["told"] == 1
    for path in Path("without").iterdir():
        path.write_text(
            json.dumps({mode: each | {"known": each["known"] | {"bias": -99}} for mode, each in fitted.items()})
        )
    Path("without").rename("mute")
    assert json.loads(evaluate("prompts", "sets", "--weights", "mute", "--json"))["told"] == 0


def test_a_fit_learns_from_changed_facts_what_replaces_an_answer(project):
    for name, limit in (("depot", "crates"), ("garden", "pots")):
        old, new = f"The limit of {limit} is 30", f"The limit of {limit} is 45 now"
        talk = f"A driver asked what the blue van holds, but nobody at the {name} picked up the phone"
        texts = [old, new, "A van holds ninety", talk, f"The {name} paints each van, and holds a party for its drivers"]
        write(f"sets/{name}/notes.jsonl", [{"text": it, "created": f"2026-0{at}-01"} for at, it in enumerate(texts, 1)])
        prompts = [
            {"prompt": f"current limit of {limit}", "phrases": [new], "outdated": [old]},
            {"prompt": "what a van holds", "phrases": ["holds ninety"]},
            {"prompt": "thanks, that was the limit"},
            {"prompt": "the limit of my overdraft", "kind": "foreign"},
        ]
        write(f"sets/{name}/prompts.jsonl", [{"kind": "note" if "phrases" in it else "silent"} | it for it in prompts])
    evaluate("fit", "sets", "--out", "weights.json")
    weights = json.loads(Path("weights.json").read_text())["keyword"]["replaces"]["weights"]
    assert (weights["same words"] > 0, weights["asks for the newest"] > 0) == (True, True)
    assert "closer than usual" not in weights


def test_each_feature_has_earned_a_weight_and_each_weight_has_its_feature():
    modes = json.loads(WEIGHTS_FILE.read_text()).values()
    assert {name for mode in modes for name in mode["passage"]} == {each.name for each in PASSAGE_FEATURES}
    assert all({"rrf", "decay"} <= mode["passage"].keys() for mode in modes)
    weighted = {name for mode in modes for part in ("needed", "known") for name in mode[part]["weights"]}
    assert weighted == {each.name for each in QUESTION_FEATURES}
    assert {name for mode in modes for name in mode["governs"]["weights"]} == {each.name for each in RULE_FEATURES}
    assert {name for mode in modes for name in mode["replaces"]["weights"]} == {*SIGNS, MATCHES}


def test_the_saved_terms_are_those_of_the_examples():
    assert term_counts() == count_example_terms(), "run `python -m recall.examples`"


def test_the_shipped_vectors_are_the_default_models():
    embedder = load_embedder(DEFAULT_MODEL)
    assert [path.name for path in DATA.glob("*.npz")] == [file_name(embedder.fingerprint)]
    (last,) = embedder.embed_passages([Passage("", texts("notes")[-1])]).vectors
    assert example_vectors(embedder).notes[-1] @ last > 0.995


def test_no_example_is_a_prompt_of_a_test():
    def letters(text):
        return "".join(filter(str.isalnum, text.casefold()))

    lines = (line for path in SETS.parent.glob("*/*/prompts.jsonl") for line in path.read_text("utf-8").splitlines())
    asked = [json.loads(line)["prompt"] for line in lines] + CHATTER + ASIDES
    requests = [each for line in texts("situations") for each in line.partition(" || ")[0].split(" | ")]
    examples = [text for kind in PROMPT_KINDS for text in texts(kind)] + requests
    assert not set(map(letters, asked)) & set(map(letters, examples))


@pytest.mark.parametrize("kept", [0, 3, 5000])
def test_another_models_vectors_are_made_again_if_their_file_is_cut_short(kept):
    embedder = load_embedder(tiny_model())
    whole = example_vectors(embedder)
    folder = user_cache_path("recall") / "examples"
    content = (folder / file_name(embedder.fingerprint)).read_bytes()
    embedder.fingerprint = uuid4().hex
    path = folder / file_name(embedder.fingerprint)
    path.write_bytes(content[:kept])
    try:
        assert all(map(np.array_equal, example_vectors(embedder), whole))
        assert len(path.read_bytes()) == len(content)
    finally:
        path.unlink()
