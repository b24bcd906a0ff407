"""Runs the command in real processes that start in milliseconds.

They are forked from one that has imported Recall and its libraries, and has never opened a store.
"""

import atexit
import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path

from driving import without_progress

PATIENCE_SECONDS = 90
_LIBRARIES = "lancedb pyarrow.compute onnxruntime tokenizers tomlkit pathspec yaml markdown_it watchfiles"
_PACKAGES = "indexer recall.interfaces.cli recall.search recall.memories recall.context recall.indexing recall.health"
_asking = threading.Lock()


def recall(*arguments, check=True, **options):
    """Run the command to its end."""
    done = Child(*arguments, **options).wait()
    assert not check or done.returncode == 0, done.stderr
    return done


def recall_json(verb, *arguments, **options):
    return json.loads(recall(verb, "--json", *arguments, **options).stdout)


def eventually(condition):
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < PATIENCE_SECONDS, "it never happened"
        time.sleep(min(0.25, 0.005 + waited / 10))
    return result


class Child:
    """The command, started. `fault_injection` maps the names of functions in that module to their arguments."""

    def __init__(self, *arguments, stdin="", cwd=None, fault_injection=None, **environment):
        self._folder = tempfile.TemporaryDirectory(prefix="child-")
        self._streams = [Path(self._folder.name, name) for name in ("stdin", "stdout", "stderr")]
        for stream, content in zip(self._streams, (stdin, "", ""), strict=True):
            stream.write_text(content, "utf-8")
        self.returncode = None
        self.pid = _ask(
            arguments=list(map(str, arguments)),
            streams=list(map(str, self._streams)),
            cwd=os.path.abspath(cwd or "."),
            environment=os.environ | environment,
            fault_injection=fault_injection or {},
        )

    @property
    def stdout(self):
        return self._streams[1].read_text("utf-8")

    @property
    def stderr(self):
        return without_progress(self._streams[2].read_text("utf-8"))

    def has_ended(self):
        if self.returncode is None:
            self.returncode = _ask(poll=self.pid)
        return self.returncode is not None

    def is_suspended(self):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(self.pid)], capture_output=True, text=True)
        return state.stdout.strip().startswith("T")

    def send(self, number):
        if not self.has_ended():
            os.kill(self.pid, number)

    def wait(self):
        with self:
            eventually(self.has_ended)
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.send(signal.SIGKILL)
        eventually(self.has_ended)


def _ask(**request):
    with _asking:
        server = _server()
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())


@cache
def _server():
    server = subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)
    return server


def _serve():
    os.environ.update(LANCEDB_LOG="off", ORT_DISABLE_TELEMETRY="1")
    # A fork is safe until LanceDB has been used.
    warnings.filterwarnings("ignore", "lancedb fork support|This process .* is multi-threaded")
    _warm_up()
    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            ended, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif not (answer := os.fork()):
            code = _become_command(**request)
            os._exit(code)
        print(json.dumps(answer), flush=True)


def _warm_up():
    """Do once what each command would do for itself: import, and compile the patterns of redaction."""
    for name in (*_LIBRARIES.split(), "fault_injection"):
        import_module(name)
    for package in map(import_module, _PACKAGES.split()):
        for module in pkgutil.walk_packages(getattr(package, "__path__", []), f"{package.__name__}."):
            if not module.name.endswith(("torch_backend", "__main__")):
                import_module(module.name)
    import_module("indexer.redaction").Redactor().text("The fact is that password=hunter2 is no secret")
    gc.freeze()  # A collection in a child would otherwise copy every page.


def _become_command(arguments, streams, cwd, environment, fault_injection):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY if descriptor else os.O_RDONLY), descriptor)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.argv = ["recall", *arguments]
    try:
        for name, values in fault_injection.items():
            getattr(import_module("fault_injection"), name)(*values)
        import_module("recall.interfaces.cli.main").main()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    _serve()
