"""Downloads the public data sets, and the stores that prompt sets are about, and verifies them."""

import hashlib
import io
import shutil
import subprocess
import tempfile
import tomllib
import urllib.request
import zipfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from eval.datasets import DataError
from indexer.memory import digest

# For each read of the socket, not for the whole download.
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class PublicSet:
    name: str
    about: str
    origin: str
    licence: str
    url: str | None = None
    sha256: str | None = None


def manifest() -> dict[str, PublicSet]:
    entries = tomllib.loads((Path(__file__).parent / "data/public.toml").read_text("utf-8"))
    return {name: PublicSet(name=name, **entry) for name, entry in entries.items()}


def download(entry: PublicSet, folder: Path) -> Path:
    """Put a verified copy in `folder`, unless it has one, and return the path to evaluate."""
    if not (entry.url and entry.sha256):
        raise DataError(f"{entry.name} has no download; convert it from {entry.origin} to a BEIR folder")
    target = folder / PurePosixPath(urlsplit(entry.url).path).name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Work beside the target and rename, so that an interruption leaves nothing that looks complete.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fetch-") as scratch:
            if not target.exists():
                _receive(entry.url, entry.sha256, Path(scratch, target.name)).replace(target)
            elif _sha256(target) != entry.sha256:
                raise DataError(f"{target} is not the published {entry.name}; move it away and fetch again")
            return _unpack(target, Path(scratch)) if target.suffix == ".zip" else target
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        raise DataError(f"cannot fetch {entry.url} ({error}); try again, or save it as {target}") from error


def pinned_store(pin: Path) -> Path:
    """Return a folder with the files that a `store.toml` names. Its commit's hash is their checksum."""
    try:
        entry = tomllib.loads(pin.read_text("utf-8"))
        origin, commit, paths = entry["origin"], entry["commit"], entry["paths"]
    except (ValueError, KeyError) as error:
        raise DataError(f"{pin} needs an origin, a commit and paths ({error})") from error
    target = user_cache_path("recall") / "stores" / digest(commit, *paths)
    if target.is_dir():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".fetch-") as scratch:

        def git(*arguments: str) -> bytes:
            command = ["git", "--git-dir", f"{scratch}/git", *arguments]
            return subprocess.run(command, cwd=pin.parent, capture_output=True, check=True).stdout

        try:
            git("init", "--bare")
            git("fetch", "--depth=1", "--", origin, commit)
            archive = git("archive", "--format=zip", "--end-of-options", commit, *paths)
        except (OSError, subprocess.CalledProcessError) as error:
            raise DataError(f"cannot fetch {commit} of {origin}; put its files in {pin.with_suffix('')}/") from error
        zipfile.ZipFile(io.BytesIO(archive)).extractall(f"{scratch}/store")
        Path(scratch, "store").replace(target)
    return target


def _receive(url: str, expected: str, path: Path) -> Path:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
    if _sha256(path) != expected:
        raise DataError(f"{url} does not match its checksum, so it was discarded; try again later")
    return path


def _unpack(archive: Path, scratch: Path) -> Path:
    unpacked = archive.with_suffix("")
    if not unpacked.exists():
        with zipfile.ZipFile(archive) as members:
            members.extractall(scratch)
        (scratch / unpacked.name).replace(unpacked)
    return unpacked


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
