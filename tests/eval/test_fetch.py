import hashlib
import json
import re
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from eval_data import write_beir
from typer.testing import CliRunner

from eval.cli.main import app
from eval.datasets import DataError, PublicSet, download, load_dataset, manifest


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves a file on loopback, and returns its entry for a manifest."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = tmp_path / "site"
    site.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(name, content):
        (site / name).write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        checksum = hashlib.sha256(content).hexdigest()
        return PublicSet(name="tiny", about="", origin="here", licence="MIT", url=url, sha256=checksum)

    yield publish
    server.shutdown()
    server.server_close()


def test_a_zip_is_unpacked_and_fetched_only_once(tmp_path, publish, monkeypatch):
    source = write_beir(tmp_path / "tiny", [{"_id": "d", "text": "t"}], [{"_id": "q", "text": "t"}], [("q", "d", 1)])
    with zipfile.ZipFile(tmp_path / "tiny.zip", "w") as archive:
        for path in source.rglob("*"):
            archive.write(path, path.relative_to(tmp_path))
    entry = publish("tiny.zip", (tmp_path / "tiny.zip").read_bytes())
    monkeypatch.setattr("eval.cli.main.manifest", lambda: {"tiny": entry})
    command = ["fetch", "tiny", "--to", str(tmp_path / "data")]

    (fetched,) = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["datasets"]
    assert load_dataset(tmp_path / fetched["path"]) == load_dataset(source)

    (tmp_path / "site" / "tiny.zip").unlink()
    again = CliRunner().invoke(app, command)
    assert again.stdout == fetched["path"] + "\n"
    assert "MIT" in again.stderr


def test_a_failed_download_leaves_nothing(tmp_path, publish):
    entry = publish("set.json", b"[]")
    (tmp_path / "site" / "set.json").write_bytes(b"[1]")
    with pytest.raises(DataError, match="checksum"):
        download(entry, tmp_path / "data")
    (tmp_path / "site" / "set.json").unlink()
    with pytest.raises(DataError, match="404"):
        download(entry, tmp_path / "data")
    assert list((tmp_path / "data").iterdir()) == []


def test_another_file_of_that_name_is_kept(tmp_path, publish):
    (tmp_path / "set.json").write_bytes(b"mine")
    with pytest.raises(DataError, match="move it away"):
        download(publish("set.json", b"[]"), tmp_path)
    assert (tmp_path / "set.json").read_bytes() == b"mine"


def test_a_set_without_a_download_names_its_origin(tmp_path):
    with pytest.raises(DataError, match="convert it from there"):
        download(PublicSet(name="x", about="", origin="there", licence="MIT"), tmp_path)


def test_the_manifest_credits_every_set_and_pins_every_download():
    listing = CliRunner().invoke(app, ["fetch"]).stdout
    for entry in manifest().values():
        assert f"{entry.origin}, {entry.licence}" in listing
        assert (entry.url is None) == (entry.sha256 is None)
        if entry.url:
            assert entry.url.startswith("https://")
            assert re.fullmatch("[0-9a-f]{64}", entry.sha256)
