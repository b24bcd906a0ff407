"""Reads which commands a tool call would run, and says whether it matches a rule's patterns.

It runs before every call, so it imports almost nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from indexer.store.layout import Layout
from indexer.store.trust import read_trust, trust_file
from indexer.text import lazy_regex

_MOST_CHARS = 100_000
_MOST_DEPTH = 4

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)|`[^`]*+`"
_QUOTATION = rf"""'[^']*+'|"(?:\\.|{_SUBSTITUTION}|[^"\\])*+\""""
_TOKEN = lazy_regex(
    r"\#[^\n]*|\d*[<>]&[\d-]+|(?P<redirection>\d*(?:&?>[>|]?|<+))|(?P<operator>&&|\|[|&]?|[;&\n()])"
    rf"""|(?P<word>(?:{_QUOTATION}|{_SUBSTITUTION}|\\.|[^\s;&|()<>'"`\\])++)""",
    re.DOTALL,
)
_PART = lazy_regex(rf"(?P<quoted>{_QUOTATION})|\\(?P<escaped>\W)|{_SUBSTITUTION}", re.DOTALL)
_EXPANDED = lazy_regex(rf"\\.|({_SUBSTITUTION})", re.DOTALL)
_HERE_DOCUMENT = lazy_regex(
    r"""(?P<shell>\b(?:ba|z)?sh )?(?<!<)<<-? ?['"\\]?(?P<end>\w+)['"]?(?P<rest>[^\n]*\n)(?P<body>.*?)^\s*(?P=end)$""",
    re.DOTALL | re.MULTILINE,
)
_VARIABLE = lazy_regex(r"\w+=")
_KEYWORDS = ("!", "{", "}", "if", "then", "elif", "else", "while", "until", "do")
_SHELLS = ("sh", "bash", "zsh", "dash", "pwsh", "powershell")
# Programs that run the command after their own options, each with those of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("command", "exec", "nohup", "time"), ()),
    "env": ("-u", "-C"),
    "nice": ("-n",),
    "sudo": ("-u", "-g", "-C"),
    "timeout": ("-k", "-s"),
    "xargs": ("-I", "-n", "-P", "-L", "-d"),
}
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree")
# What these are given in quotation marks is run, and is no mere mention.
_INTERPRETERS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "redis-cli", "ssh")
_PRINTERS = ("echo", "printf", "grep", "rg", "sed", "awk")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Action:
    """A tool call that is about to be made: a line for a shell, or a change to files."""

    def __init__(self, command: str, files: Iterable[str], folder: Path) -> None:
        self._line, self._files, self._folder = command, files, folder

    def may_be_stopped(self, layouts: Iterable[Layout]) -> bool:
        """Return whether it matches patterns that the user has approved, though their rule may have ended since."""
        approved = ((layout, each) for layout in layouts for each in read_trust(trust_file(layout)).patterns.values())
        return any(self.matches(patterns, layout) for layout, patterns in approved)

    def matches(self, patterns: Mapping[str, Sequence[str]], layout: Layout) -> list[str]:
        """Return what the patterns of a rule in this store match: the whole line, and each file."""
        runs = any(_runs(self._commands, pattern) for pattern in patterns.get("commands", ()))
        globs = patterns.get("files", ())
        changed = (path for path in self._files if globs and self._is_covered(Path(path), globs, layout))
        return [self._line] * runs + list(changed)

    @cached_property
    def _commands(self) -> list[Command]:
        return list(commands_in(self._line))

    def _is_covered(self, path: Path, globs: Sequence[str], layout: Layout) -> bool:
        """A worktree's files, and those that a global rule means, are named from the checkout that the agent is in."""
        checkout = next((each for each in (self._folder, *self._folder.parents) if (each / ".git").exists()), None)
        path, roots = path.resolve(), (layout.project, (checkout or self._folder).resolve())
        inside = [path.relative_to(root).as_posix() for root in roots if path.is_relative_to(root)]
        return any(covers(glob, "".join(inside[:1]) or path.as_posix()) for glob in globs)


def covers(glob: str, name: str) -> bool:
    """Return whether a glob matches a file or a folder above it. One such as `*.lock` matches in any folder."""
    anywhere = "**/" if "*" in glob and "/" not in glob else ""
    parts = re.split(r"(\*\*/?|[*?])", anywhere + os.path.expanduser(glob).removesuffix("/**").rstrip("/"))
    return bool(re.fullmatch("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts) + "(?:/.*)?", name))


def _runs(commands: Sequence[Command], pattern: str) -> bool:
    """A pattern matches from a command's first word, and more words may follow it."""
    bare = re.sub("['\"]", "", pattern)
    if re.search(r"[|;]|&&", pattern):
        line = "".join(f"; {_text(each, each.forms[-1], False)} {each.operator} " for each in commands)
        return fnmatchcase(line, "*; " + re.sub(r" *(\|\|?|;|&&) *", r" \1 ; ", bare) + " *")
    texts = (_text(each, words, bare != pattern) + " " for each in commands for words in each.forms)
    return any(fnmatchcase(text, bare) or fnmatchcase(text, f"{bare} *") for text in texts)


def _text(command: Command, words: Sequence[str], with_quotations: bool) -> str:
    """Join a command's words, leaving out what it only quotes, such as a commit's message."""
    if with_quotations or command.program in _INTERPRETERS:
        return " ".join(words)
    prints = command.program in _PRINTERS
    return " ".join('""' if isinstance(word, Quoted) and (prints or len(word.split()) > 1) else word for word in words)


class Quoted(str):
    """A word that stood, wholly or in part, in quotation marks."""


class Command(NamedTuple):
    forms: list[list[str]]
    """Its words as written, and then without each thing that stands before the program or its verb."""
    redirected: list[str]
    """The files that its output goes to."""
    operator: str
    """What follows it, such as `|`."""

    @property
    def program(self) -> str:
        return "".join(self.forms[-1][:1]).lower()

    @property
    def arguments(self) -> list[str]:
        return self.forms[-1][1:]

    @property
    def changed(self) -> list[str]:
        """The files that it plainly writes or removes."""
        operands = [word for word in self.arguments if not word.startswith("-")]
        if self.program == "sed" and any(re.match(r"-[Enr]*i|--in-place", word) for word in self.arguments):
            return [*self.redirected, *operands[1:]]
        if self.program in ("rm", "mv", "tee", "touch", "truncate"):
            return [*self.redirected, *operands]
        return [*self.redirected, *(operands[-1:] if self.program == "cp" else ())]


def commands_in(line: str, depth: int = 0) -> Iterator[Command]:
    """Yield each simple command, those in substitutions and in `sh -c` included."""
    line = _HERE_DOCUMENT.sub(lambda found: found["rest"] + (found["body"] if found["shell"] else ""), line)
    words, redirected, inner, redirection = list[str](), list[str](), list[str](), ""
    for token in _TOKEN.finditer(line[:_MOST_CHARS].replace("\\\n", "") + "\n"):
        if word := token["word"]:
            inner += _substitutions(word)
            if ">" in redirection:
                redirected.append(_unquoted(word))
            elif not redirection and (words or word not in _KEYWORDS):
                words.append(_unquoted(word))
        elif token["operator"] and (words or redirected):
            yield (command := Command(_forms(words), redirected, token["operator"]))
            inner += _scripts(command)
            words, redirected = [], []
        redirection = token["redirection"] or ""
    for each in inner if depth < _MOST_DEPTH else ():
        yield from commands_in(each, depth + 1)


def _unquoted(word: str) -> str:
    text = _PART.sub(lambda part: part["quoted"][1:-1] if part["quoted"] else part["escaped"] or "$()", word)
    return Quoted(text) if "'" in word or '"' in word else text


def _substitutions(word: str) -> list[str]:
    expanded = (part[0] for part in _PART.finditer(word) if not part[0].startswith("'"))
    return [each.removeprefix("$")[1:-1] for part in expanded for each in _EXPANDED.findall(part) if each]


def _scripts(command: Command) -> list[str]:
    if command.program == "eval":
        return [" ".join(command.arguments)]
    pairs = zip(command.arguments, command.arguments[1:], strict=False) if command.program in _SHELLS else ()
    return [script for option, script in pairs if re.fullmatch(r"-[a-z]*c|-[Cc]ommand", option)]


def _forms(words: list[str]) -> list[list[str]]:
    forms = [words]
    while words:
        first, *rest = words
        name = os.path.basename(first.replace("\\", "/")).removesuffix(".exe")
        if _VARIABLE.match(first):
            words = rest
        elif name != first:
            words = [name, *rest]
        elif name in _WRAPPERS and not (name == "command" and rest[:1] in (["-v"], ["-V"])):
            words = _after_options(rest, _WRAPPERS[name])[name == "timeout" :]
        elif name == "git" and (verb := _after_options(rest, _GIT_VALUES)) not in (rest, []):
            words = [name, *verb]
        else:
            break
        forms.append(words)
    return forms


def _after_options(words: list[str], with_values: tuple[str, ...]) -> list[str]:
    while words and words[0].startswith("-"):
        words = words[1 + (words[0] in with_values) :]
    return words
