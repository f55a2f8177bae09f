"""The API's request (`...In`) and response bodies. The OpenAPI schema publishes their names."""

import datetime as dt
import math
from typing import Annotated, Any, Literal

from django.urls import reverse
from ninja import Field, Schema
from pydantic import AfterValidator, ConfigDict

from appraisal.serialization import to_plain
from appraisal.valuation import ValuationTotals
from models_app.batch.models import Revaluation
from models_app.modeling.models import Run
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll

_FiniteOrNull = Annotated[
    float | None, AfterValidator(lambda n: None if n is None or not math.isfinite(n) else n)
]
_FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]
_Text = Annotated[str, Field(max_length=1_000, pattern=r"^[^\x00]*$")]


class Refusal(Schema):
    detail: Any


class ProjectOut(Schema):
    id: int
    name: str
    jurisdiction: str
    property_class: str
    valuation_date: dt.date | None
    is_sample: bool
    archived: bool


class JobOut(Schema):
    status: str
    progress: float
    step: str
    error: str


class DatasetOut(Schema):
    id: int
    kind: str
    name: str
    job: JobOut | None


class ColumnOut(Schema):
    name: str
    meaning: str
    label: str
    unit: str | None
    code: bool | None = Field(validation_alias="is_code", description="False for a quantity")
    least: _FiniteOrNull = Field(validation_alias="minimum")
    most: _FiniteOrNull = Field(validation_alias="maximum")
    unknown: list[str] = Field(description="The markers for unknown")
    zero_for: list[str] = Field(description="The property classes in which 0 is real")
    levels: dict[str, str] = Field(description="The label of each code")
    doubt: str = Field(description="Why someone should check it, or empty")


class DictionaryOut(Schema):
    confirmed: dt.datetime | None
    id: list[str] = Field(description="The columns of the parcel id, in order")
    columns: list[ColumnOut]


class RunOut(Schema):
    id: int
    number: int | None
    name: str
    dataset_id: int
    parent_id: int | None
    job: JobOut | None


class RunDetail(RunOut):
    specification: dict[str, Any] = Field(alias="specification_data")
    results: dict[str, Any] | None
    findings: list[dict[str, Any]] = Field(alias="findings_data")

    @staticmethod
    def resolve_results(run: Run) -> Any:
        return to_plain(run.results) if run.number else None


class CauseOut(Schema):
    status: str
    cause: str
    parcels: int


class TotalsOut(Schema):
    parcels: int
    counts: dict[str, int]
    total_value: int
    change: float | None = Field(description="The change from the prior values, as a share")
    causes: list[CauseOut]


class GroupTotalsOut(Schema):
    name: str
    parcels: int
    counts: dict[str, int]
    total_value: int
    prior_total: int
    change: float | None = Field(description="As a share. A parcel now unvalued counts at 0.")


class ClassOut(GroupTotalsOut):
    approach: str
    basis: str = Field(description="Why it has no model, or how its factor was measured")
    run_id: int | None


class MoveOut(Schema):
    name: str = Field(description="The class's")
    prior: int
    value: int
    change: float | None
    acknowledged: bool


class AcknowledgmentIn(Schema):
    model_config = ConfigDict(extra="forbid")
    classes: list[_Text] = Field(max_length=100, description="Their names, as in `large_moves`")
    revision: int | None = Field(None, description="Refuse if the roll is no longer at this one")


def _group_totals(name: str, totals: ValuationTotals) -> dict[str, Any]:
    return {
        "name": name,
        "parcels": totals.parcels,
        "counts": totals.counts,
        "total_value": totals.total_value,
        "prior_total": totals.prior_total,
        "change": totals.total_change,
    }


class RollOut(Schema):
    id: int
    number: int | None
    run_id: int | None = Field(description="That of its last class with a model, if any")
    dataset_id: int
    job: JobOut | None
    version: int
    signed: dt.datetime | None
    seal: str
    notes: list[str]
    totals: TotalsOut | None

    @staticmethod
    def resolve_totals(roll: Roll) -> Any:
        return roll.totals if roll.number else None


class RollDetail(RollOut):
    revision: int = Field(description="Each amendment adds one")
    valuation_date: dt.date | None
    classes: list[ClassOut]
    districts: list[GroupTotalsOut]
    large_moves: list[MoveOut] = Field(description="Each must be acknowledged before an export")

    @staticmethod
    def resolve_classes(roll: Roll) -> Any:
        return [
            _group_totals(each.name, each.totals)
            | {"approach": each.approach, "basis": each.basis, "run_id": each.plan.model}
            for each in roll.classes_with_parcels
        ]

    @staticmethod
    def resolve_districts(roll: Roll) -> Any:
        return [_group_totals(name, totals) for name, totals in roll.district_totals]

    @staticmethod
    def resolve_large_moves(roll: Roll) -> Any:
        pending = roll.unacknowledged_moves
        return [vars(move) | {"acknowledged": move not in pending} for move in roll.large_moves]


class ProjectDetail(ProjectOut):
    datasets: list[DatasetOut]
    runs: list[RunOut]
    rolls: list[RollOut]


class EntryOut(Schema):
    row: int
    parcel: str
    neighbourhood: str | None = Field(validation_alias="neighborhood")  # the released spelling
    value: int | None
    low: int | None
    high: int | None
    prior: _FiniteOrNull
    status: Literal["ok", "review", "unvalued"]
    reason: str | None


class QueueEntry(EntryOut):
    risk: float
    concerns: list[str]


class QueueOut(Schema):
    matches: int
    total_value: int
    pages: int
    entries: list[QueueEntry]


class LineItemOut(Schema):
    term: str
    level: str
    quantity: _FiniteOrNull
    rate: _FiniteOrNull
    amount: _FiniteOrNull
    factor: bool = Field(description="The rate multiplies the lines before it")


class ValueIn(Schema):
    model_config = ConfigDict(extra="forbid")
    parcel: _Text | None = Field(None, description="Its id in the roll; none for a new parcel")
    attributes: dict[_Text, _Text | bool | _FiniteFloat | None] = Field(
        {}, max_length=2_000, description="By column. For a roll's parcel, only those that differ."
    )


class ValueOut(EntryOut):
    land: int | None
    building: int | None
    assessed: int | None
    line_items: list[LineItemOut]


class RevaluationIn(Schema):
    roll: int | None = Field(
        None, ge=1, le=10**9, description="The number of the roll to follow; by default the latest"
    )
    valuation_date: dt.date | None = None
    stop_on_ratio_failure: bool = False
    max_unvalued: int | None = Field(None, ge=0, description="Stop if more are unvalued")
    max_missing: int | None = Field(None, ge=0, description="Stop if more are gone; by default 2%")
    layout: _Text = Field("", description="A saved layout's name; by default the CAMA file")
    acknowledge: list[_Text] = Field(
        [], max_length=100, description="The classes whose totals may make a large move"
    )


class ExportOut(Schema):
    title: str
    control_totals: dict[str, Any] = Field(alias="result")
    url: str

    @staticmethod
    def resolve_url(output: Output) -> str:
        return reverse("api:output_file", args=[output.project_id, output.pk])


class RevaluationOut(Schema):
    id: int
    job: JobOut | None
    stopped: str = Field(
        description='Empty, "ratio study", "unvalued parcels", "missing parcels" or "large move"'
    )
    studies: list[dict[str, Any]]
    notes: list[str] = Field(description="Changed columns, and missing parcels")
    roll: RollDetail | None = Field(alias="new_roll")
    export: ExportOut | None

    @staticmethod
    def resolve_studies(revaluation: Revaluation) -> Any:
        return (revaluation.result or {}).get("studies", [])

    @staticmethod
    def resolve_notes(revaluation: Revaluation) -> Any:
        return (revaluation.result or {}).get("notes", [])
