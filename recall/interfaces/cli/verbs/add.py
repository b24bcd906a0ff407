from pathlib import Path
from typing import Annotated

import typer

from indexer.readers.source_file import decode
from recall.interfaces.cli import options
from recall.interfaces.cli.conditions import metadata_of
from recall.interfaces.cli.memories import report_saved


def add(
    text: Annotated[
        list[str] | None,
        typer.Argument(help="What to remember. Default: standard input. Put -- before text that starts with a dash."),
    ] = None,
    category: Annotated[
        str,
        typer.Option(metavar="NAME", help="decision, learning, preference, fact, todo, failure, rule, entity, trace…"),
    ] = "note",
    title: options.Title = None,
    tag: options.Tags = None,
    file: options.Files = None,
    evidence: options.Evidence = None,
    confidence: options.Confidence = None,
    pin: Annotated[bool, typer.Option("--pin", help="Keep it from fading with age.")] = False,
    created: Annotated[str | None, typer.Option(metavar="DATE", help="When it was learned. Default: now.")] = None,
    valid_until: options.ValidUntil = None,
    sensitivity: options.SensitivityOption = None,
    thread: Annotated[str | None, typer.Option(metavar="NAME", help="The task or trace that it belongs to.")] = None,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Who said it.")] = None,
    metadata: options.Metadata = None,
    link: options.Links = None,
    alias: options.Aliases = None,
    supersedes: options.Supersedes = None,
    key: Annotated[str | None, typer.Option(metavar="NAME", help="Replace the previous value of this key.")] = None,
    propose: Annotated[bool, typer.Option("--propose", help="Let it wait for `recall review`.")] = False,
    store: options.StoreOption = None,
    use_global: options.GlobalOption = False,
    model: options.ModelOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Remember something, and print its id."""
    memory = options.open_recall(store, use_global, model)
    is_piped = not text or text == ["-"]
    saved = memory.add(
        decode(options.read_input(Path("-") if text else None, "the text")) if is_piped else " ".join(text or ()),
        category,
        created,
        title=title,
        tags=tag or (),
        files=file or (),
        evidence=evidence or (),
        confidence=confidence,
        pin=pin,
        valid_until=valid_until,
        sensitivity=sensitivity,
        thread=thread,
        author=author,
        metadata=metadata_of(metadata),
        links=link or (),
        aliases=alias or (),
        supersedes=supersedes or (),
        key=key,
        propose=propose,
    )
    report_saved(saved, as_json)
    memory.catch_up()
