"""The mass appraisal report: a run's or a roll's record, with room for the appraiser's words."""

from collections.abc import Callable, Sequence
from functools import partial

from appraisal import formatting
from appraisal.formatting import long_date
from appraisal.glossary import model_terms
from appraisal.reports import model_blocks, roll_blocks
from appraisal.reports.document import Block, Facts, Report, Section, Tabular, Text
from appraisal.reports.front import Front
from appraisal.reports.model_blocks import ModelRecord
from appraisal.reports.roll_blocks import RollRecord
from appraisal.reports.statements import OF_AN_APPRAISAL
from appraisal.reports.study_report import Reported

_SCOPE = ("client", "use", "value", "property", "scope", "assumptions", "best_use")
_NO_CLAIM = (
    "This report is arranged around the subjects that USPAP Standard 6 asks a mass appraisal "
    "report to cover. Its figures come from the project's records. Whether the appraisal and this "
    "report comply with USPAP or any law is for the appraiser who signs it to determine."
)


def _explained(blocks: list[Block]) -> list[Block]:
    """Then the meanings of their tables' statistics, once for however many groups there are."""
    tables = [block for block in blocks if isinstance(block, Tabular)]
    terms = model_terms({name for table in tables for name, _ in table.columns})
    return [*blocks, *[Facts(terms)] * bool(terms)]


def appraisal_report(
    front: Front,
    models: Sequence[ModelRecord],
    roll: RollRecord | None,
    study: Reported,
) -> Report:
    own, parts = front.statements, study.parts
    dates = dict.fromkeys(long_date(each.model.valuation_date) or "Not set" for each in models)
    facts = [
        ("Valuation date", formatting.comma_list(list(dates))),
        (
            "Models" if len(models) > 1 else "Model",
            formatting.comma_list([m.title for m in models], 20),
        ),
        *(roll_blocks.roll_facts(roll) if roll else ()),
    ]

    def of_each(describe: Callable[[ModelRecord], list[Block]]) -> list[Block]:
        lead = len(models) > 1
        return [b for m in models for b in [*[Text(f"{m.title}.", "plain")] * lead, *describe(m)]]

    no_roll: list[Block] = [
        Text("This report is of a model. No parcel is valued or overridden in it.")
    ]
    result = [
        Text(f"The ratio study of {parts.name}: {parts.outline().disclosure}"),
        *parts.findings(),
    ]
    tested: list[Block] = [Facts(parts.facts()), parts.accounting(front.reasons(study.sample))]
    return Report(
        "Mass appraisal report",
        front.subject,
        [*front.cover(facts, OF_AN_APPRAISAL), Text(_NO_CLAIM), *result],
        [
            Section("Scope and valuation date", [Facts(facts[:1]), *map(own.part, _SCOPE)]),
            Section("Data", [*front.data(), own.part("collection")]),
            Section(
                "Screening of the sales", of_each(partial(model_blocks.screening, front=front))
            ),
            Section("Time adjustment", of_each(model_blocks.time_adjustment)),
            Section(
                "Specification and its history",
                [*of_each(model_blocks.specification), own.part("rationale")],
            ),
            Section("Calibration", _explained(of_each(model_blocks.calibration))),
            Section("Tests of the model", _explained(of_each(model_blocks.tests))),
            Section("Values and overrides", roll_blocks.values(roll) if roll else no_roll),
            Section("The ratio study's sales", tested),
            *study.sections(),
            Section("Reconciliation", [own.part("reconciliation", titled=False)]),
            Section("Certification", [own.part("certification", titled=False, signed=True)]),
            *study.appendices(),
        ],
    )
