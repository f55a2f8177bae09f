"""The ratio study as a report, alone or within a mass appraisal report."""

from collections.abc import Iterator
from dataclasses import dataclass

from appraisal.formatting import long_date
from appraisal.ratios.ranges import FAILS, MEASURES, MEETS, TOO_FEW
from appraisal.ratios.vertical import FEWEST_FOR_VEI
from appraisal.reports.document import Block, Facts, Report, Section, Tabular, Text
from appraisal.reports.front import Front
from appraisal.reports.ratio_blocks import confidence
from appraisal.reports.statements import OF_A_STUDY
from appraisal.reports.study_parts import StudyParts
from appraisal.sales.sample import Sample


@dataclass(frozen=True)
class Reported:
    """A study, with the appraiser's choices for its report."""

    parts: StudyParts
    sample: Sample  # the study's, which need not be any model's
    also_by: str = ""  # a grouping, besides the usual
    alike: tuple[str, ...] | None = None  # the columns that make parcels alike, if not the usual

    def sections(self) -> list[Section]:
        parts = self.parts
        sections = {
            "Level, uniformity and vertical equity": [*parts.findings(), *parts.summary(False)],
            "Ratios by group": list(self._groups()),
            "Ratios over time and place": parts.places(),
            "Before and after": parts.change(),
            "Equity among like properties": parts.like(
                parts.outline().alike if self.alike is None else self.alike
            ),
            "Sales chasing": parts.chasing(),
            "Whether the sales represent the parcels": parts.representation(),
        }
        return [Section(title, blocks) for title, blocks in sections.items() if blocks]

    def _groups(self) -> Iterator[Block]:
        outline = self.parts.outline()
        keys = [key for key in outline.groupings if key in outline.traits or key == "decile"]
        keys += filter(None, ["quarter" if outline.period == "month" else outline.period])
        named = {f"levels:{outline.traits.get(key)}": key for key in ("neighborhood", "class")}
        asked = named.get(self.also_by, self.also_by)
        for key in dict.fromkeys(filter(None, [*keys, asked])):
            *chart, table = self.parts.groups(key)
            assert isinstance(table, Tabular)
            yield from chart if key in ("neighborhood", asked) else ()
            if key == asked or len(table.rows) > 1:
                yield table

    def appendices(self) -> list[Section]:
        standard = self.parts.outline().standard
        terms = {measure.name: measure.meaning for measure in MEASURES.values()} | {
            "Ratio": "A parcel's value divided by its sale price.",
            "Value decile": "A tenth of the sales, ranked by the mean of price and market value.",
            "Interval": f"It holds the true figure with {confidence(standard)} confidence.",
            MEETS: "The figure is in the range, and its interval does not pass both ends. A COD "
            "below the range also meets.",
            FAILS: "The whole interval is outside the range.",
            TOO_FEW: f"Neither, or there are under {standard.fewest} sales. The VEI needs "
            f"{FEWEST_FOR_VEI}.",
        }
        caveat = Text(
            "The ranges are as commonly cited from the IAAO Standard on Ratio Studies, except the "
            "MKI's and any that the office set. The rules that bind the office may differ."
        )
        sections = [Section("Appendix: terms", [Facts.given(terms.items()), caveat])]
        if left_out := self.parts.left_out():
            sections.append(Section("Appendix: sales left out of the study", left_out))
        return sections


def study_report(front: Front, study: Reported) -> Report:
    parts, own = study.parts, front.statements
    facts = [("Values as of", long_date(parts.as_of)), *parts.facts()]
    sales = [
        *front.data(),
        front.edits(study.sample),
        parts.accounting(front.reasons(study.sample)),
    ]
    return Report(
        "Ratio study",
        front.subject,
        [*front.cover(facts, OF_A_STUDY), *parts.findings()],
        [
            Section("Purpose and data", [own.part("purpose"), *sales]),
            *study.sections(),
            Section("Conclusions", [own.part("conclusions", titled=False, signed=True)]),
            *study.appendices(),
        ],
    )
