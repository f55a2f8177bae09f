"""Suggest which validity codes mark arm's-length sales, from their words or from their sales."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from appraisal.arrays import FloatArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.sales.outliers import deviations
from appraisal.sales.proposals.remaining import nominal_price_limit
from appraisal.tables.dates import calendar_years
from appraisal.tables.levels import Levels
from appraisal.tables.table import Table

UNQUALIFIED_REASON = "Not coded as an arm's-length sale"
_VALID = re.compile(r"\b(normal|valid|qualified|arm ?s? ?length|market|usable|good sale)\b")
_NOT_VALID = re.compile(
    r"\b(no|non|not|un|in|dis|multi\w*|partial|below|above|under|over|off|outlier|pending|never"
    r"|invalid|unqualified|disqualified|exclud\w+|but|without)\b"
)
_YES = ("q", "y", "yes", "true")
_MIN_SALES = 20
_RECENT_SALES = 1_000
_FEW_NOMINAL = 0.05
_MANY_NOMINAL = 0.15
_MIN_SHARE_OF_PRICES = 1 / 3
_MIN_SHARE_IF_MARKED = 0.1
_MAX_LEVEL_GAP = 0.05  # in log ratios
_SIMILAR_SPREAD = 1.3
_WIDER_SPREAD = 1.5


@dataclass(frozen=True)
class _Evidence:
    """What some sales show. The level and spread are of log ratios, and NaN without values."""

    sales: int
    priced: int
    level: float
    spread: float

    @property
    def nominal_share(self) -> float:
        return 1 - self.priced / self.sales if self.sales else 0

    def is_worse_than(self, other: "_Evidence") -> bool:
        has_more_nominal = self.nominal_share > other.nominal_share + _MANY_NOMINAL
        return has_more_nominal or self.spread > _WIDER_SPREAD * other.spread


def suggest_valid_codes(table: Table, dictionary: DataDictionary, column: str) -> tuple[str, ...]:
    """Return the codes in a column that probably mean a valid sale, or () if that is not clear.

    "" stands for a blank, which is how some offices mark a valid sale.
    """
    levels = table.column(column).levels()
    labels = {code: dictionary[column].level_label(code) for code in levels.counts()}
    if worded := tuple(code for code in labels if _says_valid(f"{code} {labels[code]}")):
        return worded
    sales = _sales_by_code(table, dictionary, levels)
    if yes := tuple(code for code in labels if labels[code].casefold() in _YES):
        # Yes may answer "Is it excluded?"
        is_yes = sales["code"].isin(yes)
        marked, others = _evidence(sales[is_yes]), _evidence(sales[~is_yes])
        is_common = marked.priced >= _MIN_SHARE_IF_MARKED * (marked.priced + others.priced)
        if is_common and not marked.is_worse_than(others):
            return yes
    return _codes_like_valid_sales(sales)


def _says_valid(text: str) -> bool:
    words = " ".join(re.findall(r"[a-z]+", text.casefold()))
    return bool(_VALID.search(words)) and not _NOT_VALID.search(words)


def _sales_by_code(table: Table, dictionary: DataDictionary, levels: Levels) -> pd.DataFrame:
    """Return each recent transfer's code, whether its price is real, and its log ratio."""

    def values(meaning: Meaning) -> FloatArray:
        name = table.find(dictionary.find(meaning) or "")
        return table.column(name).values if name else np.full(len(table), np.nan)

    prices, prior = values(Meaning.SALE_PRICE), values(Meaning.PRIOR_VALUE)
    is_priced = prices >= (nominal_price_limit(prices) or np.inf)
    years = np.fmin(calendar_years(values(Meaning.SALE_DATE)), 9999)
    years = np.where(np.isnan(values(Meaning.SALE_DATE)), values(Meaning.SALE_YEAR), years)
    rows = np.flatnonzero(is_priced & (prior > 0))
    ratios = np.full(len(table), np.nan)
    periods = np.nan_to_num(years[rows]).astype(np.intp)
    ratios[rows] = deviations(np.log(prior[rows] / prices[rows]), is_priced[rows], [], periods)
    codes = pd.Categorical.from_codes(levels.codes + 1, pd.Index(["", *levels.labels]))
    sales = pd.DataFrame({"code": codes, "priced": is_priced, "ratio": ratios})
    is_sale = (levels.codes >= 0) | (prices > 0) | (years > 0)  # and not an unsold parcel
    if np.count_nonzero(years > 0) > _RECENT_SALES:  # old prices are low, and old codes differ
        is_sale &= years >= np.sort(years[years > 0])[-_RECENT_SALES]
    return sales[is_sale]


def _evidence(sales: pd.DataFrame) -> _Evidence:
    ratios = sales["ratio"].dropna()
    low, median, high = np.full(3, np.nan)
    if len(ratios) >= _MIN_SALES:
        low, median, high = np.quantile(ratios, [0.25, 0.5, 0.75])
    return _Evidence(len(sales), int(sales["priced"].sum()), median, high - low)


def _codes_like_valid_sales(sales: pd.DataFrame) -> tuple[str, ...]:
    """Return the main code with almost no nominal prices, if the other codes are plainly worse.

    Another code joins it only if its ratios are as tight, and at the same level.
    """
    by_code = {str(code): _evidence(rows) for code, rows in sales.groupby("code", observed=True)}
    clean = {
        code: evidence
        for code, evidence in by_code.items()
        if evidence.priced >= _MIN_SALES and evidence.nominal_share <= _FEW_NOMINAL
    }
    if not clean:
        return ()
    main = max(clean.values(), key=lambda evidence: evidence.priced)
    codes = tuple(
        code
        for code, evidence in clean.items()
        if evidence is main
        or (
            evidence.spread <= _SIMILAR_SPREAD * main.spread
            and abs(evidence.level - main.level) <= _MAX_LEVEL_GAP
        )
    )
    is_chosen = sales["code"].isin(codes)
    chosen, others = _evidence(sales[is_chosen]), _evidence(sales[~is_chosen])
    is_common = chosen.priced >= _MIN_SHARE_OF_PRICES * (chosen.priced + others.priced)
    return codes if is_common and others.is_worse_than(chosen) else ()
