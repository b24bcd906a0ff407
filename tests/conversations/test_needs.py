"""What an agent is told when it touches a file or meets a failure."""

import pytest
from driving import write

TROUBLE = """\
# Troubleshooting

## Merging

`fatal: refusing to merge unrelated histories` means that the clone is shallow.

Run `git fetch --unshallow` first.

## Tools

`zsh: command not found: jq` goes away after `brew install jq`, which the setup script leaves out.
"""
PYTEST = """\
tests/test_pdf.py:3: in <module>
    import cairo
E   ImportError: libcairo.so.2: cannot open shared object file: No such file or directory
FAILED tests/test_pdf.py::test_render - ImportError: libcairo.so.2: cannot o...
1 failed in 0.31s
"""
PIP = """\
  error: subprocess-exited-with-error
  × python setup.py egg_info did not run successfully.
      Error: pg_config executable not found.
error: metadata-generation-failed
× Encountered error while generating package metadata.
"""


def about(memory, *files):
    return [item.text for item in memory.conversation("first").about_files(files).items]


def test_a_file_brings_what_lists_it_or_its_folder_or_names_it_and_only_once(memory, project):
    wanted = [
        memory.add("Margins are fixed by the print shop.", files="src/billing/pdf.py").text,
        memory.add("Billing may not import the web layer.", files="src/billing").text,
        memory.add("The font cache in billing/pdf.py is not thread-safe.").text,
    ]
    memory.add("The labels come from src/labels/pdf.py, and old_pdf.py is dead.")
    memory.add("Customers like a PDF for their billing.")
    memory.add("The key for pdf.py is in the safe.", files="src/billing/pdf.py", sensitivity="private")
    assert about(memory, str(project / "src/billing/pdf.py")) == wanted
    assert about(memory, str(project / "src/billing/pdf.py")) == []


def test_a_common_name_needs_its_folder_and_a_file_is_not_told_its_own_text(memory):
    memory.add("Every index.ts must export a default.")
    wanted = memory.add("The routes in api/index.ts are generated.").text
    assert about(memory, "src/api/index.ts") == [wanted]
    memory.index(write("deploy.md", "This is deploy.md."), write("old/deploy.md", "Push on Fridays."))
    assert about(memory, "deploy.md") == []


@pytest.mark.parametrize(
    ("output", "fix"),
    [
        ("12:00:07 Error: listen EADDRINUSE at server.js:41:7", "stop the old server"),
        (PYTEST, "apt install libcairo2"),
        ("Exit code 128\nfatal: refusing to merge unrelated histories", "--unshallow"),
        ("zsh: command not found: jq", "brew install jq"),
        (PIP, "libpq-dev"),
        ('E   OperationalError: connection to "db" failed: FATAL:  sorry, too many clients already', "-n 4"),
        ("error: yarn workspace shop build exited with a signal", None),
        ("OSError: too many open files", None),
        ("Error: Command failed: yarn workspace shop build", None),
        ("zsh: command not found: yq", None),
        ("ImportError: libpango.so.1: cannot open shared object file: No such file or directory", None),
        ("ModuleNotFoundError: No module named 'yaml'", None),
        ("fatal: not a git repository", None),
        ("KeyError: 'tenant'", None),
        ("Merged 2 unrelated histories", None),
    ],
)
def test_a_failure_brings_its_known_fix_and_nothing_else(memory, output, fix):
    memory.capture_failure("Error: listen EADDRINUSE at server.js:12:3", fix="stop the old server")
    memory.review(accept=memory.capture_failure("KeyError: 'tenant'").id)
    memory.add("On 'libcairo.so.2: cannot open shared object file', run apt install libcairo2 in the image.")
    memory.add("YAML anchors break the module that reads our CI settings.", "failure")
    memory.add('If pip stops at "pg_config executable not found", install libpq-dev.')
    memory.add("Tests fail with `too many clients already` on sixteen workers, so pass -n 4.")
    memory.add("The release is made with `yarn workspace shop build`, and then tagged.")
    memory.index(write("trouble.md", TROUBLE))
    pack = memory.conversation("first").about_failure(output)
    assert [fix in item.text for item in pack.items] == ([True] if fix else [])
    assert memory.conversation("first").about_failure(output).text == ""
