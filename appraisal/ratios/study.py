"""A ratio study: values against prices, judged against a standard."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import reference
from appraisal.ratios import groupings
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.measures import Figures, measure
from appraisal.ratios.pairs import Pairs, pair, unpriced, values_in
from appraisal.ratios.ranges import Standard, Verdict, likely_class, overall_verdict
from appraisal.ratios.statistics import worth_of
from appraisal.ratios.timing import prices_in_words
from appraisal.ratios.trimming import Trim
from appraisal.sales.roles import Roles
from appraisal.sales.sample import Sample, screen
from appraisal.sales.selection import priced
from appraisal.tables.dates import date_of
from appraisal.tables.frames import as_table
from appraisal.tables.names import best_named, suggests
from appraisal.tables.table import Table

TRIMMED = "trimmed as an outlier"
_MOST = 0.8


@dataclass(frozen=True)
class Study:
    every: Pairs  # before any trimming
    office: Standard
    trim: Trim | None = None
    roles: Roles = Roles()  # noqa: RUF009 (frozen)
    time_method: str = ""  # in words, where prices are adjusted
    seen: bool = False  # the values come from a model that was fitted to these sales

    @cached_property
    def standard(self) -> Standard:
        return replace(self.office, level=self.every.source.level)

    @cached_property
    def outliers(self) -> BoolArray:
        ratios = self.every.ratios
        return self.trim.outliers(ratios) if self.trim else np.zeros(len(ratios), bool)

    @cached_property
    def pairs(self) -> Pairs:
        return self.every.without({TRIMMED: self.outliers})

    @cached_property
    def overall(self) -> Figures:
        return self.measure(self.pairs)[0]

    @cached_property
    def untrimmed(self) -> Figures:
        return self.measure(self.every)[0] if self.outliers.any() else self.overall

    @property
    def verdict(self) -> Verdict:
        return overall_verdict(self.overall, self.standard)

    def measure(
        self, pairs: Pairs, grouping: Grouping | None = None, only: Collection[str] = ()
    ) -> list[Figures]:
        codes = grouping.codes if grouping else None
        settings = {"level": pairs.source.level, "confidence": self.office.confidence}
        return measure(pairs.values, pairs.prices, codes, only=only, **settings)

    def by(self, grouping: Grouping, only: Collection[str] = ()) -> list[tuple[str, Figures]]:
        return list(zip(grouping.names, self.measure(self.pairs, grouping, only), strict=True))

    def some(self, grouping: Grouping, places: Sequence[int]) -> list[tuple[str, Figures]]:
        """Only those groups, in that order."""
        turn = np.full(len(grouping.names), -1)
        turn[list(places)] = range(len(places))
        codes, names = turn[grouping.codes], tuple(grouping.names[at] for at in places)
        pairs = replace(self.pairs, sales=self.pairs.sales.take(np.flatnonzero(codes >= 0)))
        found = self.measure(pairs, Grouping(grouping.title, codes[codes >= 0], names))
        return list(zip(names, found, strict=True))

    def disclosure(self) -> str:
        """What goes with the figures wherever they are shown."""
        trimming = "Nothing is trimmed."
        if self.trim:
            out = int(self.outliers.sum())
            trimming = (
                f"Trimmed: {out:,} of {formatting.pluralize(len(self.every), 'sale')} "
                f"({out / len(self.every):.1%}), as {self.trim.describe()}."
            )
        seen = (
            " The values come from a model of these sales, so its held-out figures are the "
            "fairer test."
        )
        return f"{prices_in_words(self.every, self.time_method)} {trimming}{seen * self.seen}"

    @cached_property
    def worth(self) -> FloatArray:
        return worth_of(self.pairs.values, self.pairs.prices, self.pairs.median)

    @cached_property
    def traits(self) -> dict[str, str]:
        """The columns that hold what a study is usually broken down by."""
        table = self.every.table
        names = list(table.names)
        sizes = [name for name in names if suggests(name, "size")]
        built_on = [name for name in sizes if not suggests(name, "land")]

        def measured(*names: str | None) -> str | None:
            """The first that most of the sales have. Vacant land has no floor area and no age."""
            columns = (table.column(name) for name in names if name)
            usable = (c for c in columns if c.kind == "number" and np.mean(c.values > 0) >= 0.5)
            return next((column.name for column in usable), None)

        found = {
            "neighborhood": self.roles.neighborhood and table.find(self.roles.neighborhood),
            "class": best_named(names, "property class"),
            "size": measured(best_named(built_on, "living area"), best_named(sizes, "land")),
            "age": measured(best_named(names, "year built"), best_named(names, "age")),
            "grade": best_named(names, "grade"),
        }
        return {trait: name for trait, name in found.items() if name}

    def apparent_class(self) -> str | None:
        """That of most of the sales, where a column says so in words."""
        if "class" not in self.traits:
            return None
        found: Counter[str] = Counter()
        for label, count in self.pairs.table.column(self.traits["class"]).levels().counts().items():
            found[likely_class(label)] += count
        return next((name for name, n in found.items() if n > _MOST * len(self.pairs)), None)

    @cached_property
    def period(self) -> str | None:
        return groupings.fitting_period(self.pairs.sales.days)

    def usual_groupings(self) -> dict[str, str]:
        """The keys that `grouping` takes for this study, each with its name."""
        traits = [trait for trait in self.traits if trait != "grade"]
        keys = (
            [*traits[:1], "decile", *traits[1:]]
            if "neighborhood" in traits
            else ["decile", *traits]
        )
        named = {key: "Value decile" if key == "decile" else key.capitalize() for key in keys}
        periods = groupings.PERIODS if self.period else ()
        return named | {period: f"{period.capitalize()} of sale" for period in periods}

    def grouping(self, key: str) -> Grouping:
        """One of the usual groupings, or `levels:COLUMN`, or `bands:COLUMN`."""
        kind, _, name = key.partition(":")
        pairs = self.pairs
        if kind in ("levels", "bands"):
            divide = groupings.by_level if kind == "levels" else groupings.by_number
            return divide(pairs.table.column(name))
        if key == "decile":
            return groupings.by_worth(self.worth)
        if key in groupings.PERIODS:
            pairs.sales.transfers.needed_days()
            return groupings.by_period(pairs.sales.days, key)
        if key not in self.traits:
            raise AppraisalError(f'These sales have no column for "{key}". Choose one by name.')
        column, day = pairs.table.column(self.traits[key]), pairs.sales.valuation_day
        if key == "age" and day is not None and suggests(column.name, "year built"):
            return groupings.by_age(column, date_of(day).year)
        return (
            groupings.by_number(column, 5) if key in ("size", "age") else groupings.by_level(column)
        )


def ratio_study(
    data: Table | pd.DataFrame,
    value: str,
    price: str,
    standard: Standard | None = None,
    trim: Trim | None = None,
) -> Study:
    """Of any table that has values and prices. Rows without both have no ratio, and are listed."""
    table, standard = as_table(data), standard or Standard()
    sample = Sample(price=reference(table.column(price).name))
    sales = priced(screening := screen(table, sample), sample)
    values = values_in(sales, value, standard.level)
    return Study(pair(sales, values, unpriced(screening, sample)), standard, trim)
