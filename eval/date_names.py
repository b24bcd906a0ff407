"""Writes the names of months and weekdays from Unicode's CLDR, as Babel has it, for the reader of dates.

Loading them from Babel would take longer than a whole search. Run `python -m eval.date_names` after adding a language.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from babel import Locale
from babel.core import get_cldr_version

from recall.search.dates import names
from recall.search.dates.languages import LANGUAGES, Language

_WIDTH = 100


def table(language: Language) -> dict[str, str]:
    """Return a language's names, in the form of `Language.phrases`."""
    locales = [
        Locale.parse(code) for code in ([language.code, "zh_Hant"] if language.code == "zh" else [language.code])
    ]
    contexts = ("format", "stand-alone")
    # Elsewhere a short weekday is too often another word: "sat", "mar", "so".
    widths = ("wide", "abbreviated") if language.code == "zh" else ("wide",)
    weekdays = _phrases(locale.days[context][width] for locale in locales for context in contexts for width in widths)
    if language.year_first:
        return {"weekday": weekdays}  # Their months are numbered.
    months = locales[0].months
    short = [
        {number: name.rstrip(".") + dot for number, name in months[context]["abbreviated"].items()}
        for context in contexts
        for dot in ("", ".")
    ]
    # "May." ends a sentence. It is no abbreviation.
    whole = {name for context in contexts for name in months[context]["wide"].values()}
    short = [{number: "" if name.rstrip(".") in whole else name for number, name in each.items()} for each in short]
    wide = _phrases(months[context]["wide"] for context in contexts)
    return {"short month": _phrases(short), "month": wide, "weekday": weekdays}


def _phrases(forms: Iterable[Mapping[int, str]]) -> str:
    columns = zip(*([form[number].lower() for number in sorted(form)] for form in forms), strict=True)
    return ";".join(",".join(filter(None, dict.fromkeys(column))) for column in columns)


def source() -> str:
    lines = [
        f'"""Months and weekdays from CLDR {get_cldr_version()}, © Unicode, Inc., under the Unicode License v3.',
        "",
        "Written by `python -m eval.date_names`.",
        '"""',
        "",
        "NAMES = {",
    ]
    for language in LANGUAGES:
        lines.append(f'    "{language.code}": {{')
        for kind, phrases in table(language).items():
            width = _WIDTH // 3 if language.year_first else _WIDTH - len(kind)
            pieces = [f'"{phrases[at : at + width]}"' for at in range(0, len(phrases), width)]
            lines.append(f'        "{kind}": ' + "\n        ".join(pieces) + ",")
        lines.append("    },")
    return "\n".join([*lines, "}", ""])


if __name__ == "__main__":
    Path(names.__file__).write_text(source(), encoding="utf-8")
