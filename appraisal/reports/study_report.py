"""The ratio study as a report, alone or within a mass appraisal report."""

import numpy as np

from appraisal.ratios.change import TaxBase
from appraisal.ratios.coverage import Coverage
from appraisal.ratios.horizontal import usual_likeness
from appraisal.ratios.inquiry import Inquiry
from appraisal.ratios.listing import Listing
from appraisal.ratios.ranges import FAILS, MEASURES, MEETS, TOO_FEW
from appraisal.ratios.study import Study
from appraisal.ratios.timing import long_date
from appraisal.reports import change_blocks, equity_blocks, group_blocks, ratio_blocks, sales_blocks
from appraisal.reports.document import Block, Facts, Report, Section, Text
from appraisal.reports.front import Front
from appraisal.reports.statements import OF_A_STUDY
from appraisal.sales.sample import Sample
from appraisal.tables.dates import date_of

_MOST_LISTED = 5_000


def findings(inquiry: Inquiry) -> list[Text]:
    return ratio_blocks.findings(inquiry.study, inquiry.signs)


def change(inquiry: Inquiry) -> list[Block]:
    if not inquiry.earlier or not inquiry.compared:
        return [Text("No earlier values were chosen to compare these with.", "plain")]
    before, after = inquiry.compared
    base = inquiry.whole_base or TaxBase.of_sales(before.pairs, after.pairs)
    area = after.traits.get("neighbourhood", "")
    areas = [change_blocks.groups_before_and_after(before, after, "neighbourhood")] if area else []
    return [
        *change_blocks.before_and_after(before, after, (inquiry.earlier.name, inquiry.name)),
        *change_blocks.tax_shift(base, area, inquiry.whole_base is not None),
        *areas,
    ]


def chasing(inquiry: Inquiry) -> list[Block]:
    return equity_blocks.chasing(inquiry.signs)


def representation(inquiry: Inquiry) -> list[Block]:
    if inquiry.match is None:
        return [Text("Comparing the sales with all parcels needs a file of the parcels.", "plain")]
    return equity_blocks.representation(Coverage(inquiry.study, inquiry.match))


def study_facts(inquiry: Inquiry) -> list[tuple[str, str]]:
    pairs = inquiry.study.pairs
    days = pairs.sales.days[~np.isnan(pairs.sales.days)]
    ends = [long_date(date_of(day)) for day in (days.min(), days.max())] if len(days) else []
    return [
        ("Values studied", inquiry.name),
        ("Sales studied", f"{len(pairs):,}" + f", from {' to '.join(ends)}" * bool(ends)),
        ("Prices and trimming", inquiry.study.disclosure()),
        ("Judged against", inquiry.study.standard.describe()),
    ]


def study_sections(inquiry: Inquiry) -> list[Section]:
    study, also_by, alike = inquiry.study, inquiry.also_by, inquiry.alike
    usual = [key for key in study.usual_groupings() if key in study.traits or key == "decile"]
    keys = [*usual, *filter(None, ["quarter" if study.period == "month" else study.period])]
    named = {f"levels:{study.traits.get(key)}" for key in ("neighbourhood", "class")}
    keys += [key for key in also_by if key not in keys and key not in named]
    groups = [
        block
        for key in keys
        if key in also_by or len(study.grouping(key).names) > 1
        for block in group_blocks.breakdown(study, key, key == "neighbourhood" or key in also_by)
    ]
    sections = {
        "Level, uniformity and vertical equity": [
            *findings(inquiry),
            *ratio_blocks.summary(study, meanings=False),
        ],
        "Ratios by group": groups,
        "Ratios over time and place": [
            *group_blocks.over_time(study),
            *group_blocks.on_the_map(study),
        ],
        "Before and after": change(inquiry) if inquiry.earlier else [],
        "Equity among like homes": equity_blocks.like_homes(
            study, usual_likeness(study) if alike is None else alike
        ),
        "Sales chasing": chasing(inquiry),
        "Whether the sales represent the parcels": representation(inquiry),
    }
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]


def appendices(study: Study) -> list[Section]:
    terms = {measure.name: measure.meaning for measure in MEASURES.values()} | {
        "Ratio": "A parcel's value divided by its sale price.",
        "Value decile": "A tenth of the sales, ranked by the mean of price and market value.",
        "Interval": f"It holds the true figure with {ratio_blocks.confidence(study)} confidence.",
        MEETS: "The figure is in the range, and its interval does not pass both ends. A COD below "
        "the range also meets.",
        FAILS: "The whole interval is outside the range.",
        TOO_FEW: f"Neither, or there are under {study.office.fewest} sales. The VEI needs 20.",
    }
    caveat = Text(
        "The ranges are as commonly cited from the IAAO Standard on Ratio Studies, except the "
        "MKI's and any that the office set. The rules that bind the office may differ."
    )
    sections = [Section("Appendix: terms", [Facts.given(terms.items()), caveat])]
    if len(left_out := Listing.of(study.pairs).left_out()):
        shown = left_out.take(np.arange(min(len(left_out), _MOST_LISTED)))
        lead = f"Sales that were trimmed, or that lack a value or a price: {len(left_out):,}."
        if len(shown) < len(left_out):
            lead += f" The first {len(shown):,} are listed, and the study's download has them all."
        table = sales_blocks.sales_table("Sales left out", shown, shown.names)
        sections.append(Section("Appendix: sales left out of the study", [Text(lead), table]))
    return sections


def study_report(front: Front, inquiry: Inquiry, sample: Sample) -> Report:
    study, own = inquiry.study, front.statements
    facts = [("Values as of", long_date(inquiry.as_of)), *study_facts(inquiry)]
    sales = [
        *front.data(),
        front.edits(sample),
        sales_blocks.accounting(study, front.reasons(sample)),
    ]
    return Report(
        "Ratio study",
        front.subject,
        [*front.cover(facts, OF_A_STUDY), *findings(inquiry)],
        [
            Section("Purpose and data", [own.part("purpose"), *sales]),
            *study_sections(inquiry),
            Section("Conclusions", [own.part("conclusions", titled=False, signed=True)]),
            *appendices(study),
        ],
    )
