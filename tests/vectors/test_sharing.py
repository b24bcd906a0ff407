"""A team's shared table: in a folder, and on the S3 server of SeaweedFS, which `make s3` installs."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import lancedb
import numpy as np
import pytest
from bulk import records, sentences
from driving import write
from forked import recall_json
from pyarrow import fs
from tiny_model import Recording, tiny_model

from indexer.embedding.base import Passage
from indexer.errors import RecallError, UsageError
from indexer.vectors.table import SharedTable
from recall import Recall

WEED = shutil.which("weed", path=Path(__file__).parents[2] / ".venv" / "s3" / "bin") or shutil.which("weed")
KEY = {"AWS_ACCESS_KEY_ID": "team", "AWS_SECRET_ACCESS_KEY": "open-sesame"}
COUNT = 30


def git(*arguments):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")
    subprocess.run(["git", *identity, *map(str, arguments)], check=True, capture_output=True)


def aim_at(monkeypatch, port, prefix="vectors"):
    """With a key, a region and an endpoint, no client asks another machine for any of them."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"AWS_ENDPOINT": f"http://127.0.0.1:{port}", "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}
    for name, value in (KEY | settings | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("RECALL_SHARED_VECTORS", f"s3://bucket/{prefix}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RECALL_SHARED_VECTORS", str(tmp_path / "shared"))
    return tmp_path / "shared"


@pytest.fixture(scope="module")
def s3_port(tmp_path_factory):
    if not WEED:
        pytest.skip("SeaweedFS is not installed; `make s3` installs it")
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in names]
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0", "-master.peers=none", "-dir=."]
    options += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", *map("{}={}".format, names, ports)]
    options += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    home = tmp_path_factory.mktemp("s3")
    with subprocess.Popen([WEED, "server", *options], cwd=home, env=KEY, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_listening(ports[0]):
                assert server.poll() is None
                time.sleep(0.05)
            yield ports[0]
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def s3(s3_port, tmp_path, monkeypatch):
    aim_at(monkeypatch, s3_port, tmp_path.name)
    files = fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT"], region="us-east-1", allow_bucket_creation=True
    )
    files.create_dir("bucket")
    return fs.SubTreeFileSystem(f"bucket/{tmp_path.name}", files)


@pytest.fixture(params=["folder", "s3"])
def place(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "s3" else fs.SubTreeFileSystem(str(found), fs.LocalFileSystem())


@pytest.fixture
def origin(project):
    """An indexed and committed project. Its last record has several vectors."""
    write("notes/log.jsonl", [*records(COUNT - 1), {"id": "long", "text": " ".join("1,2;3;4" for _ in range(110))}])
    git("init")
    memory = Recall(project / ".recall", model=Recording())
    memory.index("notes")
    git("add", ".")
    git("commit", "-m", "Add notes")
    return memory


def clone(project, model):
    git("clone", project, copy := project.with_name("clone"))
    return Recall(copy / ".recall", model=model)


def stored(place):
    files = [each.path for each in place.get_file_info(fs.FileSelector("", recursive=True)) if each.is_file]
    return b"".join(place.open_input_stream(path).read() for path in files)


def test_a_clone_embeds_only_what_has_not_been_published(place, origin, project):
    assert origin.index(publish=True).published == COUNT
    copy = clone(project, model := Recording())
    write(copy.path.parent / "notes" / "new.md", "Pears ripen late.")
    report = copy.index()
    assert (report.shared, report.embedded, report.pending, report.warnings) == (COUNT, 1, 0, [])
    assert model.texts == ["Pears ripen late."]
    for query in (sentences(COUNT)[7], "1,2;3;4"):
        ours, theirs = (each.search(query, 1, "vector", explain=True).hits[0] for each in (copy, origin))
        assert ours.id == theirs.id
        assert ours.explain["vector"]["score"] == pytest.approx(theirs.explain["vector"]["score"], abs=2e-3)


def test_what_is_forgotten_leaves_with_the_next_publishing(place, origin):
    origin.index(publish=True)
    vector = Recording().embed_passages([Passage("", sentences(COUNT)[3])]).vectors.astype("f2").tobytes()
    assert vector in stored(place) and b"violin" not in stored(place)
    origin.forget("r3")
    assert origin.index(publish=True).published == COUNT - 1
    assert vector not in stored(place)


def test_nothing_is_published_that_a_clone_would_not_have(folder, origin, tmp_path):
    write("notes/marked.md", "---\nsensitivity: private\n---\nMy salary.")
    write("notes/edited.md", "As committed.")
    origin.add("Deploys happen on Tuesdays.")
    origin.add("My diagnosis.", sensitivity="private")
    git("add", ".")
    git("commit", "-m", "Add more")
    write("notes/edited.md", "Not yet committed.")
    write("notes/draft.md", "Never added.")
    report = origin.index(write(tmp_path / "outside.md", "From elsewhere."), publish=True)
    assert (report.chunks, report.published) == (COUNT + 6, COUNT + 1)
    (table,) = folder.iterdir()
    assert len(set(lancedb.connect(folder).open_table(table.stem).to_arrow()["hash"].to_pylist())) == COUNT + 1


def test_only_the_user_can_name_the_table(folder, origin, project, monkeypatch):
    assert recall_json("index", "--publish", "--model", tiny_model(0))["published"] == COUNT
    monkeypatch.delenv("RECALL_SHARED_VECTORS")
    copy, setting = clone(project, Recording()), f"shared_vectors = '{folder}'\n"
    write(copy.path / "config.toml", setting + (copy.path / "config.toml").read_text())
    assert copy.index().shared == 0
    with pytest.raises(UsageError, match="RECALL_SHARED_VECTORS"):
        copy.index(publish=True)
    shutil.rmtree(copy.path.parent)
    write(Path(os.environ["XDG_DATA_HOME"], "recall", "settings.toml"), setting)
    assert clone(project, Recording()).index().shared == COUNT


@pytest.mark.parametrize("fault", ["no folder", "no server", "another model", "zeros", "another width"])
def test_without_a_usable_table_it_embeds_and_says_so(origin, project, folder, monkeypatch, fault):
    model = Recording(seed=int(fault == "another model"))
    if fault == "another model":
        origin.index(publish=True)
    elif fault in ("zeros", "another width"):
        origin.index(publish=True)
        hashes, vectors = next((table := SharedTable(str(folder), "project", model.fingerprint)).batches(set))
        wrong = vectors * 0 if fault == "zeros" else np.ones((len(hashes), 1), np.float32)
        table.replace([(hashes, wrong)], wrong.shape[1])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if fault == "no server":
            aim_at(monkeypatch, closed.getsockname()[1])
        report = clone(project, model).index()
    assert (report.shared, report.embedded, report.pending, report.degraded) == (0, COUNT, 0, None)
    assert ["embedding on this machine" in warning for warning in report.warnings] == [True]


def test_the_first_publishing_does_not_miss_the_table_that_it_makes(folder, origin):
    write("notes/new.md", "Pears ripen late.")
    report = origin.index(publish=True)
    assert (report.shared, report.embedded, report.published, report.warnings) == (0, 1, COUNT, [])


def test_what_another_process_embeds_meanwhile_is_not_from_the_table(folder, origin, monkeypatch):
    origin.index(publish=True)
    write("notes/new.md", "Pears ripen late.")

    def embed_meanwhile(stage, done, total):
        if stage == "embedding":
            monkeypatch.delenv("RECALL_SHARED_VECTORS", raising=False)
            Recall(origin.path, model=Recording()).index()

    report = origin.index(progress=embed_meanwhile)
    assert (report.shared, report.embedded, report.pending) == (0, 0, 0)


def test_publishing_with_a_wrong_key_fails(s3, origin, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(RecallError, match="cannot be written"):
        origin.index(publish=True)


def test_publishing_needs_a_commit(folder, project):
    with pytest.raises(UsageError, match="has no commit"):
        Recall(model=Recording()).index(write("a.md", "Apples."), publish=True)
