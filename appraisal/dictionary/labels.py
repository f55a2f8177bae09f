"""Show columns by their labels, in terms, sentences, choices and amounts.

This is for display only, and the results are plain text that still needs escaping. Whatever is
stored, exported or typed keeps the file's names. So label text as late as possible, after any
cache, and with the dataset's current dictionary: then a new label shows everywhere at once.
Templates have the same functions as filters, in `models_app.core.templatetags.labels`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from appraisal import formatting
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Unit
from appraisal.dictionary.words import label_from_name
from appraisal.tables.names import name_key

_QUOTED = r"""(?:"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w))"""
# What only a user types: what follows "Write", a name in brackets, a term function, an option.
_TYPED = (
    r"\b(?:Write|Type|Enter) (?!is |has )(?:[^.]|\.\S)*"
    r"|\[[^\]]*\]"
    r"|\b(?:category|curve|rate|power)\((?:[^()]|\([^()]*\))*\)"
    r"|--[a-z-]+ \S+"
)
_LEVEL_AFTER_NAME = re.compile(r"( = |: )(.+?)(?=\)?$| with | × | and | or |\) )")
_VERB = re.compile(r" (?:is|has|was|holds)\b| = ")
_SINGULAR_UNITS = {
    Unit.ACRES: "acre",
    Unit.HECTARES: "hectare",
    Unit.FEET: "foot",
    Unit.MILES: "mile",
    Unit.METERS: "meter",
    Unit.YEARS: "year",
    Unit.PERCENT: "percentage point",
    Unit.DOLLARS: "dollar",
}


def label_term(term: str, dictionary: DataDictionary) -> str:
    """Return the name of a column, a term or a coefficient, with labels.

    "ln(RES_AREA)" becomes "ln(Living area)", and "USE_CODE = 1010" becomes
    "Use code = 1010 Single family".
    """
    if term in dictionary:
        return dictionary.label(term)
    if not dictionary.columns:
        return term
    pattern = _term_pattern(_names(dictionary))
    parts, position = [], 0
    while match := pattern.search(term, position):
        parts.append(term[position : match.start()])
        position = match.end()
        name = match["name"] or match["bracketed"]
        if not name:
            parts.append(match[0])
            continue
        parts.append(dictionary.label(name))
        level = _LEVEL_AFTER_NAME.match(term, position)
        if level and level[2].count("(") == level[2].count(")"):
            parts.append(level[1] + label_level(name, level[2], dictionary))
            position = level.end()
    return "".join(parts) + term[position:]


def label_with_unit(term: str, dictionary: DataDictionary) -> str:
    """Return `label_term`, with the unit if the term is just a column: "Living area (sq ft)"."""
    return dictionary.label_with_unit(term) if term in dictionary else label_term(term, dictionary)


def label_level(column: str, level: str, dictionary: DataDictionary) -> str:
    """Return a code with its label, as in "1010 Single family", or alone if it has none."""
    definition = dictionary.get(column) or dictionary.get(column.strip("[]"))
    code = level.strip("'")
    label = definition.level_label(code) if definition and definition.levels else code
    return level if label.casefold() in ("", code.casefold()) else f"{code} {label}"


def label_sentence(text: str, dictionary: DataDictionary) -> str:
    """Return a message, such as a rule, a reason, a note or a finding, with labels.

    "RES_AREA is blank" becomes "Living area is blank". A name that is also an ordinary word, such
    as "area", is replaced only where it must mean the column. Quoted cells stay as they are, and
    so does anything that the user is told to type.
    """

    def replace(match: re.Match[str]) -> str:
        name = match["name"]
        if not name or not _means_the_column(match):
            return match[0]
        label = dictionary.label(name)
        is_labeled = name in label and text.startswith(label, match.start() - label.index(name))
        if is_labeled:
            return match[0]
        if match["code"]:
            level = label_level(name, match["code"], dictionary)
            has_label = text.startswith(level, match.start("code"))
            return f"{label} = {match['code'] if has_label else level}"
        return label

    return _sentence_pattern(_names(dictionary)).sub(replace, text)


def label_choice(name: str, dictionary: DataDictionary) -> str:
    """Return a column's label, with its name if that differs much: "Living area (RES_AREA)"."""
    label = dictionary.label(name)
    is_evident = name_key(label) == name_key(name) or label.endswith(f"({name})")
    return label if is_evident else f"{label} ({name})"


def column_choices(names: Iterable[str], dictionary: DataDictionary) -> list[tuple[str, str]]:
    """Return the choices of a select: each column's name, and what to show for it."""
    return [(name, label_choice(name, dictionary)) for name in names]


def format_with_unit(number: float, unit: Unit | None) -> str:
    """Format a number as in "1,850 sq ft", "1 acre" or "$4,200". `dictionary[name].unit` fits."""
    text = formatting.quantity(number)
    if not unit or text == formatting.NO_FIGURE:
        return text
    if unit is Unit.DOLLARS:
        return formatting.dollars(number, 0 if number % 1 == 0 or abs(number) >= 1000 else 2)
    if 1000 <= number < 10_000 and number % 1 == 0:
        text = formatting.fixed(number)  # it has a unit, so it is not a year
    if unit is Unit.PERCENT:
        return f"{text}%"
    return f"{text} {singular_unit(unit) if number == 1 else unit}"


def singular_unit(unit: Unit | None) -> str:
    """Return the word that follows "per", such as "acre" or "sq ft". With no unit it is "unit"."""
    return _SINGULAR_UNITS.get(unit, str(unit)) if unit else "unit"


def _names(dictionary: DataDictionary) -> tuple[str, ...]:
    return tuple(column.name for column in dictionary.columns)


def _any_name(names: Iterable[str]) -> str:
    """Return a pattern for the names, with the longest first. One such as "2024" is left out."""
    lettered = [name for name in names if re.search(r"[^\W\d]", name)]
    return "|".join(map(re.escape, sorted(lettered, key=len, reverse=True))) or "(?!)"


@lru_cache(maxsize=32)
def _term_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    # A computed column has no definition, so any word with an underscore counts as a name.
    name = rf"(?<!\w)(?P<name>{_any_name(names)}|[^\W\d]\w*_\w+)(?![\w(=])"
    return re.compile(rf"{name}|\[(?P<bracketed>[^\]]+)\]|{_QUOTED}", re.IGNORECASE)


@lru_cache(maxsize=32)
def _sentence_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    # The name must not be a function's, or part of a file's.
    name = rf"(?<![\w./-])(?P<name>{_any_name(names)})(?![\w(]|[.'-]\w)"
    code = r"(?: = (?P<code>\w+)(?![\w(]|[.,-]\w| [-+*/×]))?"
    return re.compile(rf"{_QUOTED}|{_TYPED}|{name}{code}")


def _means_the_column(match: re.Match[str]) -> bool:
    """Return whether a column's name in a sentence could not be an ordinary word instead."""
    name, text = match["name"], match.string
    if len(name) > 1 and not _is_ordinary(name):
        return True
    before, after = text[: match.start()], text[match.end("name") :]
    if re.search(r"\w\($", before):  # a function's argument
        return True
    if re.search(r"(^|[.:;?] )$", before):
        return bool(_VERB.match(after))
    # Within a sentence a capital marks a name, unless it is a title such as "Model 2".
    return len(name) > 1 and name[0].isupper() and not re.match(r" \d", after)


def _is_ordinary(name: str) -> bool:
    """Return whether a name is spelled as running text would spell it: "area", "Sale price"."""
    is_plain = name.replace(" ", "").isalpha() and name[1:].islower()
    return is_plain and label_from_name(name).casefold() == name.casefold()
