from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from django.db import models
from django.urls import reverse

from appraisal.formula.syntax import reference
from appraisal.sales.roles import Roles
from appraisal.sales.selection import SaleRoles
from appraisal.serial import from_data
from appraisal.tables.dates import day_of
from appraisal.tables.profile import ColumnProfile, Profile
from appraisal.tables.storage import open_table
from appraisal.tables.table import Table
from models_app.models.outcome import Outcome, opened, stored_name


class Dataset(Outcome):
    """An uploaded table: the original file, and typed Parquet."""

    class Kind(models.TextChoices):
        SALES = "sales", "Sales"
        PARCELS = "parcels", "Parcels"

    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=255)
    original = models.FileField(upload_to=stored_name)
    read_options = models.JSONField(default=dict)
    parquet = models.FileField(upload_to=stored_name)
    profile_data = models.JSONField(null=True)
    roles_data = models.JSONField(null=True)  # None until someone confirms the roles

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.project_id, self.pk])

    @cached_property
    def profile(self) -> Profile:
        return from_data(Profile, self.profile_data)

    @property
    def roles(self) -> Roles:
        return from_data(Roles, self.roles_data or {})

    @cached_property
    def column_names(self) -> list[str]:
        return [column.name for column in self.profile.columns]

    @property
    def characteristics(self) -> list[ColumnProfile]:
        """The columns that might explain a price: all but the price and the id."""
        others = (self.roles.price, *self.roles.id)
        return [column for column in self.profile.columns if column.name not in others]

    def sale_roles(self, roles: Roles | None = None) -> SaleRoles:
        roles, date = roles or self.roles, self.project.valuation_date
        return SaleRoles(
            reference(roles.price),
            roles.date_expression,
            roles.keep_expression,
            day_of(date) if date else None,
        )

    @property
    def in_use(self) -> bool:
        return self.runs.exists() or self.rolls.exists()

    @contextmanager
    def table(self, around_row: int | None = None) -> Iterator[Table]:
        with opened(self.parquet) as file:
            yield open_table(file, around_row)


def confirmed(project_id: int, kind: str) -> models.QuerySet[Dataset]:
    """The datasets that are ready for use, the latest first."""
    return Dataset.objects.filter(project=project_id, kind=kind, roles_data__isnull=False)
