"""Each part of a ratio study, as its tab and the reports both show it."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np

from appraisal.formatting import long_date
from appraisal.ratios.change import TaxBase
from appraisal.ratios.chasing import signs_of_chasing
from appraisal.ratios.context import Inquiry
from appraisal.ratios.coverage import Coverage
from appraisal.ratios.horizontal import usual_likeness
from appraisal.ratios.listing import Listing
from appraisal.ratios.population import Match
from appraisal.ratios.ranges import Standard
from appraisal.ratios.study import Study
from appraisal.reports import change_blocks, equity_blocks, group_blocks, ratio_blocks, sales_blocks
from appraisal.reports.document import Block, Text
from appraisal.sales.selection import Omission
from appraisal.tables.dates import date_of

P = ParamSpec("P")
T = TypeVar("T")
_MOST_LISTED = 5_000


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What is said of a study without measuring it."""

    sales: int
    days: tuple[dt.date, ...]  # of the first sale and the last, if they have dates
    left_out: int  # that are listed
    omissions: tuple[Omission, ...]
    disclosure: str
    standard: Standard
    traits: dict[str, str]
    groupings: dict[str, str]
    period: str | None
    alike: tuple[str, ...]


def _remembered(
    part: Callable[Concatenate["StudyParts", P], T],
) -> Callable[Concatenate["StudyParts", P], T]:
    @wraps(part)
    def recall(parts: "StudyParts", /, *given: P.args, **named: P.kwargs) -> T:
        about = part.__name__, given, named
        return cast(T, parts.remember(about, lambda: part(parts, *given, **named)))

    return recall


@dataclass(frozen=True)
class StudyParts:
    """A large study is slow to open, so it is asked for only if a part is not remembered."""

    name: str  # of the values
    as_of: dt.date | None
    study: Callable[[], Study]
    inquiry: Callable[[], Inquiry]
    match: Callable[[], Match | None]
    remember: Callable[[object, Callable[[], Any]], Any] = lambda _, work: work()

    @classmethod
    def of(cls, inquiry: Inquiry) -> "StudyParts":
        return cls(
            inquiry.name,
            inquiry.as_of,
            lambda: inquiry.study,
            lambda: inquiry,
            lambda: inquiry.match,
        )

    @_remembered
    def outline(self) -> Outline:
        study = self.study()
        sales = study.pairs.sales
        days = sales.days[~np.isnan(sales.days)]
        return Outline(
            sales=len(sales),
            days=(date_of(days.min()), date_of(days.max())) if len(days) else (),
            left_out=sum(map(len, study.pairs.listed.values())),
            omissions=sales.omissions,
            disclosure=study.disclosure(),
            standard=study.standard,
            traits=study.traits,
            groupings=study.usual_groupings(),
            period=study.period,
            alike=tuple(usual_likeness(study)),
        )

    def facts(self) -> list[tuple[str, str]]:
        outline = self.outline()
        span = " to ".join(map(long_date, outline.days))
        return [
            ("Values studied", self.name),
            ("Sales studied", f"{outline.sales:,}" + f", from {span}" * bool(span)),
            ("Prices and trimming", outline.disclosure),
            ("Judged against", outline.standard.describe()),
        ]

    def accounting(self, remarks: dict[str, str] | None = None) -> Block:
        outline = self.outline()
        return sales_blocks.accounting(outline.omissions, outline.sales, remarks)

    @_remembered
    def first_findings(self) -> list[Text]:
        """From the sales alone, without the test that needs every parcel."""
        study = self.study()
        return ratio_blocks.findings(study, signs_of_chasing(study, None, self.as_of))

    @_remembered
    def findings(self) -> list[Text]:
        return ratio_blocks.findings(self.study(), self.inquiry().signs)

    @_remembered
    def summary(self, meanings: bool) -> list[Block]:
        return ratio_blocks.summary(self.study(), meanings)

    @_remembered
    def groups(self, key: str) -> list[Block]:
        return group_blocks.breakdown(self.study(), key)

    @_remembered
    def places(self) -> list[Block]:
        return [*group_blocks.over_time(self.study()), *group_blocks.on_the_map(self.study())]

    @_remembered
    def change(self) -> list[Block]:
        """Nothing, where there are no earlier values."""
        inquiry = self.inquiry()
        if not inquiry.earlier or not inquiry.compared:
            return []
        before, after = inquiry.compared
        base = inquiry.whole_base or TaxBase.of_sales(before.pairs, after.pairs)
        area = after.traits.get("neighborhood", "")
        blocks = [
            *change_blocks.before_and_after(before, after, (inquiry.earlier.name, self.name)),
            *change_blocks.tax_shift(base, area, inquiry.whole_base is not None),
        ]
        if area:
            blocks.append(change_blocks.groups_before_and_after(before, after, "neighborhood"))
        return blocks

    @_remembered
    def like(self, columns: tuple[str, ...]) -> list[Block]:
        return equity_blocks.like_properties(self.study(), columns)

    @_remembered
    def chasing(self) -> list[Block]:
        return equity_blocks.chasing(self.inquiry().signs)

    @_remembered
    def representation(self) -> list[Block]:
        if (match := self.match()) is None:
            lacking = "Comparing the sales with all parcels needs a file of the parcels."
            return [Text(lacking, "plain")]
        return equity_blocks.representation(Coverage(self.study(), match))

    @_remembered
    def left_out(self) -> list[Block]:
        if not (count := self.outline().left_out):
            return []
        shown = Listing.of(self.study().pairs).left_out().take(np.arange(min(count, _MOST_LISTED)))
        lead = f"Sales that were trimmed, or that lack a value or a price: {count:,}."
        if len(shown) < count:
            lead += f" The first {len(shown):,} are listed, and the study's download has them all."
        return [Text(lead), sales_blocks.sales_table("Sales left out", shown, shown.names)]
