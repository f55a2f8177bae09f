"""Forms that record an edit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from django import forms

from appraisal.errors import AppraisalError
from appraisal.preparation.edits import Computed, Correction, Edit, Fill, Recode, median_fill
from appraisal.sales.transfers import Transfers
from appraisal.tables.column import Column
from appraisal.tables.levels import MOST_LEVELS
from appraisal.tables.profile import profile_column
from models_app.core.forms import choices, expression_field, offer, reason_field, refusals
from models_app.samples.services import OpenSample

MOST_LEVELS_TO_RECODE = 300


class EditForm(forms.Form):
    reason = reason_field()

    def __init__(
        self, sample: OpenSample, rows: Transfers, column: str, data: Any = None, **more: Any
    ) -> None:
        super().__init__(data, **more)
        self.sample, self.rows, self.name = sample, rows, column
        self.order_fields([name for name in self.fields if name != "reason"])

    @property
    def column(self) -> Column:
        return self.rows.table.column(self.name)

    def make(self, reason: str) -> Edit:
        raise NotImplementedError

    def check(self, after: Column) -> None:
        spoilt = after.kind == "text" and self.column.kind in ("number", "date")
        if spoilt or after.unreadable().sum() > self.column.unreadable().sum():
            raise AppraisalError(f"{self.name} holds {self.column.kind}s, and that is not one.")

    def clean(self) -> None:
        """The edit is tried before it is recorded."""
        if not self.errors:
            with refusals(self):
                self.edit = self.make(self.cleaned_data["reason"])
                trial = replace(self.sample.definition, id=self.rows.ids, edits=(self.edit,))
                edited = trial.transfers(self.rows.table).table
                list(map(self.rows.table.column, self.edit.sources()))
                self.check(edited.column(self.edit.column))


class CorrectionForm(EditForm):
    prefix = "correct"
    parcel = forms.CharField(label="Parcel id")
    old = forms.CharField(
        label="It now reads", required=False, help_text="Needed only if the parcel's rows differ."
    )
    new = forms.CharField(
        label="It should read", required=False, help_text="Leave it empty to make it blank."
    )

    def make(self, reason: str) -> Edit:
        parcel, old, new = (self.cleaned_data[key] for key in ("parcel", "old", "new"))
        rows = np.flatnonzero(np.asarray(pc.equal(self.rows.labels, parcel)))
        cells = self.column.take(rows).clean_text.fill_null("").unique().to_pylist()
        if not cells:
            raise AppraisalError(f'There is no parcel "{parcel}" in this file.')
        if old not in cells and (old or len(cells) > 1):
            found = ", ".join(f'"{cell}"' for cell in cells[:6])
            raise AppraisalError(
                f"For that parcel, {self.name} reads {found}. Say which to correct."
            )
        old = old if old in cells else cells[0]
        return Correction(column=self.name, parcel=parcel, old=old, new=new, reason=reason)


class FillForm(EditForm):
    prefix = "fill"
    value = forms.CharField(
        label="With", required=False, help_text="Empty takes the median of the sales."
    )
    by = forms.ChoiceField(label="The median within each", required=False)

    def __init__(self, sample: OpenSample, *args: Any, **more: Any) -> None:
        super().__init__(sample, *args, **more)
        offer(
            self,
            "by",
            choices(
                [c.name for c in sample.columns if c.distinct <= MOST_LEVELS], "The whole sample"
            ),
        )

    def make(self, reason: str) -> Edit:
        value, by = self.cleaned_data["value"], self.cleaned_data["by"]
        if value and by:
            raise AppraisalError("Give a value or choose a group for the median, not both.")
        if value:
            return Fill(column=self.name, value=value, reason=reason)
        kept = self.sample.edited.take(np.flatnonzero(self.sample.screening.kept))
        return median_fill(kept, self.name, by or None, reason)


class RecodeForm(EditForm):
    prefix = "recode"

    def levels(self) -> list[tuple[str, int, str]]:
        """Each level, its rows, and what was typed for it."""
        few = profile_column(self.column).distinct <= MOST_LEVELS_TO_RECODE
        counts = self.column.levels().counts() if few else {}
        return [
            (level, rows, self.data.get(f"level {level}", level)) for level, rows in counts.items()
        ]

    def make(self, reason: str) -> Edit:
        """The audit may name a level of a column that has too many to list."""
        typed = {
            key.removeprefix("level ").replace("\0", ""): new.replace("\0", "").strip()
            for key, new in self.data.items()
            if key.startswith("level ")
        }
        if not (changed := {level: new for level, new in typed.items() if new != level}):
            raise AppraisalError("No level was changed.")
        return Recode(column=self.name, levels=changed, reason=reason)

    def check(self, after: Column) -> None:
        """Any new level will do."""


class ComputedForm(EditForm):
    prefix = "compute"
    name_ = forms.CharField(label="New column's name", max_length=100)
    expression = expression_field(
        "Expression", "For example: [Full Bath] + 0.5 * [Half Bath]", True
    )

    def make(self, reason: str) -> Edit:
        name = " ".join(self.cleaned_data["name_"].split())
        if self.rows.table.find(name):
            raise AppraisalError(f'There is already a column "{name}". Choose another name.')
        return Computed(column=name, expression=self.cleaned_data["expression"], reason=reason)

    def check(self, after: Column) -> None:
        if after.kind != "text" and np.isnan(after.values).all():
            cause = after.text.drop_null()[:1].to_pylist()
            raise AppraisalError(
                f"It has no result in any row. {''.join(cause).lstrip('#')}".strip()
            )
