from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from django.conf import settings
from django.db import models
from django.db.models.fields.files import FieldFile
from django.urls import reverse

from appraisal import versions
from appraisal.errors import AppraisalError
from appraisal.evidence.comparables import Sales
from appraisal.roll.changes import CHANGES
from appraisal.roll.estimates import Valuer
from appraisal.roll.ledger import Ledger
from appraisal.roll.plan import Part, Plan
from appraisal.roll.valuation import OpenRoll
from appraisal.sales.roles import Roles
from appraisal.serialization import from_data
from appraisal.tables.metadata import read_stamp, stamped
from appraisal.valuation.totals import Totals
from models_app.core.models.audit_event import Kind
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job_result import Numbered, fill, opened, stored_name
from models_app.modeling.models import Run


class Roll(Numbered):
    """The values of a parcel population. It can be amended until it is signed."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="rolls")  # that of its last part
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="rolls")
    plan_data = models.JSONField(default=dict)  # it names models by their runs' ids
    source = models.ForeignKey("self", models.PROTECT, null=True, related_name="later")
    version = models.PositiveIntegerField(default=1)  # above 1, it corrects its source
    notes = models.JSONField(default=list)
    totals_data = models.JSONField(null=True)
    ledger = models.FileField(upload_to=stored_name)
    patch = models.FileField(upload_to=stored_name, blank=True)
    changes = models.FileField(upload_to=stored_name, blank=True)  # all those in force, together
    revision = models.PositiveIntegerField(default=0)  # each amendment adds one
    superseded = models.JSONField(default=dict)  # files that a reader may yet want, and since when
    signed = models.DateTimeField(null=True)
    signed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    signed_note = models.TextField(blank=True)
    seal = models.CharField(max_length=64, blank=True)
    carried: Sequence[Any] = ()  # amendments that go on its record once it is saved

    def __str__(self) -> str:
        return f"Roll {self.number}" if self.number else "Next roll"

    @cached_property
    def corrected_by(self) -> "Roll | None":
        """Its latest signed correction."""
        later = self.later.filter(version__gt=1, signed__isnull=False).last()
        return later and (later.corrected_by or later)

    @property
    def rules_in_words(self) -> list[str]:
        return self.plan.rules.describe([run.specification.form for run in self.runs.values()])

    def get_absolute_url(self) -> str:
        return reverse("roll", args=[self.project_id, self.pk])

    def in_the_trail(self) -> tuple[Kind, str]:
        title = self if self.number else "a roll"
        if self.version > 1:
            return Kind.VALUES, f"{title}, a draft to correct {self.source}"
        return Kind.VALUES, f"{title} of {self.dataset}, valued with {self.run.title}"

    def rests_on(self) -> list[models.Model]:
        return [self.dataset]

    def check_unsigned(self) -> None:
        if self.signed:
            raise AppraisalError(f"{self} is signed. Start a correction to change it.")

    def complete(self) -> None:
        super().complete()
        self.amendments.add(*self.carried)

    @cached_property
    def plan(self) -> Plan:
        return from_data(Plan, self.plan_data)

    @cached_property
    def totals(self) -> Totals:
        return from_data(Totals, self.totals_data)

    @cached_property
    def runs(self) -> dict[int, Run]:
        return Run.objects.defer("results_data", "findings_data").in_bulk(self.plan.models)

    @property
    def parts(self) -> list[tuple[Part, Run, Run | None]]:
        """Each with its model's run, and its land model's."""
        return [(p, self.runs[p.model], self.runs.get(p.land_model or 0)) for p in self.plan.parts]

    @cached_property
    def valuer(self) -> Valuer:
        return Valuer(self.plan, {pk: run.model for pk, run in self.runs.items()})

    @contextmanager
    def entries(self) -> Iterator[Ledger]:
        with ExitStack() as stack:
            patch = stack.enter_context(opened(self.patch)) if self.patch else None
            yield Ledger(stack.enter_context(opened(self.ledger)), patch, str(self.ledger.name))

    @contextmanager
    def open(self) -> Iterator[OpenRoll]:
        with self.entries() as ledger, opened(self.dataset.parquet) as file:
            changes = read_table(self.changes) if self.changes else CHANGES.empty_table()
            yield OpenRoll(self.valuer, file, changes, ledger, str(self.dataset.parquet.name))

    def final_values(self, *columns: str) -> pa.Table:
        """Of row, parcel, value, prior, status and neighbourhood. Read these here, not in `ledger`.

        They are as they stand after overrides and changes, in order of row. A parcel that a file
        of changes added has a row past the dataset's last, and a retired one has none.
        """
        with self.entries() as ledger:
            return ledger.table(columns)


def read_table(field: FieldFile, **equal: object) -> pa.Table:
    with opened(field) as file:
        filters = [(name, "=", content) for name, content in equal.items()]
        table = pq.read_table(file, filters=filters) if equal else pq.ParquetFile(file).read()
    read_stamp(table.schema, versions.TABLE)
    return table.replace_schema_metadata()


def store_table(field: FieldFile, table: pa.Table) -> None:
    table = stamped(table, versions.TABLE)
    plainly = {"use_dictionary": False, "compression": "lz4", "row_group_size": 2**14}
    fill(field, "table.parquet", partial(pq.write_table, table, **plainly))


def with_typical_sales(plan: Plan, runs: Iterable[Run]) -> Plan:
    wanted = "typical" in (plan.rules.blank, plan.rules.unseen)
    return replace(plan, typical={run.pk: sales_of(run).typical for run in runs if wanted})


def finished_rolls(project_id: int) -> models.QuerySet[Roll]:
    return Roll.objects.filter(project=project_id, number__isnull=False).select_related("dataset")


def sales_of(run: Run) -> Sales:
    return _sales(run.pk, run.model_file.name, run.dataset.roles)


# A run never changes, and no other run's file has the same name.
@lru_cache(maxsize=4)
def _sales(run_id: int, _file: str, roles: Roles) -> Sales:
    run = Run.objects.get(pk=run_id)
    with run.dataset.table() as table:
        return Sales.of(run.model, table, run.sales("row", "parcel", "date", "sold_for"), roles)
