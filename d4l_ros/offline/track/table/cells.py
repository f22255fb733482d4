"""What one cell holds."""

from __future__ import annotations

import functools
import re
from enum import IntEnum

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in ('.,', ',.')
}
_PLAIN = {mark: str.maketrans(mark, '.', f"{group}' ") for mark, group in ('.,', ',.')}
# Spreadsheets write their errors, in any language, like #DIV/0! and #NAME?, and a number that does not fit as ####.
_MISSING = re.compile(
    r'[-–—?]?|n/?a|-?nan|null|none|[+-]?inf(inity)?|#(n/?[adv]|\S+[!?]|error|getting_data|##+)|err:\d+', re.IGNORECASE
)
_SUMMARY = re.compile(
    r'(\S+ ){0,2}((sub-?)?totals?|sum|mean|average)\b.*'  # Week 1 total, Mean (14 days)
    r'|(avg|median|min(imum)?|max(imum)?|std?\.? ?dev|std|count)[.:]?'
    r'|(\w*summe|gesamt|mittelwert|durchschnitt|somme|moyenne|suma|promedio|totale)[.:]?',
    re.IGNORECASE,
)


class Kind(IntEnum):
    """From `CODE` on a cell has digits, and from `WHOLE` on it is a number."""

    MISSING = 0
    SUMMARY = 1  # Total
    WORD = 2
    CODE = 3  # 10:30, run7
    WHOLE = 4
    HUNDREDS = 5  # 980: whole, and just too short to have a mark for thousands
    POINT = 6  # 1.5, 1,200.5: the decimal mark must be a point
    COMMA = 7
    DOUBTFUL_POINT = 8  # 1.005
    DOUBTFUL_COMMA = 9


@functools.lru_cache(4096)
def kind_of(cell: str) -> Kind:
    point, comma = (pattern.fullmatch(cell) for pattern in _NUMBER.values())
    if point and comma:
        if '.' in cell or ',' in cell:
            return Kind.DOUBTFUL_POINT if '.' in cell else Kind.DOUBTFUL_COMMA
        return Kind.HUNDREDS if len(cell.lstrip('+-')) == 3 else Kind.WHOLE
    if point or comma:
        return Kind.POINT if point else Kind.COMMA
    if _MISSING.fullmatch(cell):
        return Kind.MISSING
    if _SUMMARY.fullmatch(cell):
        return Kind.SUMMARY
    return Kind.CODE if re.search(r'\d', cell) else Kind.WORD


def is_number(cell: str) -> bool:
    return kind_of(cell) >= Kind.WHOLE


def number(cell: str, mark: str) -> float:
    """The value under that decimal mark, or NaN. Unlike `locale.atof`, it takes only groups of three for thousands."""
    return float(cell.translate(_PLAIN[mark]) if _NUMBER[mark].fullmatch(cell) else 'nan')
