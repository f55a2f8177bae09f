"""A form for each kind of edit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from django import forms

from appraisal.dictionary import column_choices
from appraisal.errors import AppraisalError
from appraisal.preparation import (
    BlankFill,
    CellCorrection,
    ComputedColumn,
    Edit,
    LevelRecode,
    median_fill,
)
from appraisal.sales import Transfers
from appraisal.tables import MAX_CATEGORY_LEVELS, Column, profile_column
from models_app.core.forms import (
    errors_to_form,
    expression_field,
    reason_field,
    set_choices,
)
from models_app.samples.services import ProjectSample

_MAX_LEVELS_TO_RECODE = 300


class EditForm(forms.Form):
    """Cleaning sets `edit`, and tries it on the sales or parcels, so that a bad one is refused."""

    reason = reason_field()

    def __init__(self, sample: ProjectSample, file: Transfers, column_name: str, data: Any) -> None:
        super().__init__(data)
        self.sample = sample
        self.file = file
        self.column_name = column_name
        self.order_fields([name for name in self.fields if name != "reason"])

    @property
    def column(self) -> Column:
        return self.file.table.column(self.column_name)

    @property
    def label(self) -> str:
        return self.file.dictionary.label(self.column_name)

    def build_edit(self, reason: str) -> Edit:
        raise NotImplementedError

    def check_result(self, result: Column) -> None:
        """Raise AppraisalError if the edit puts a value of the wrong type in the column."""
        kind = self.column.kind
        became_text = result.kind == "text" and kind in ("number", "date")
        if became_text or result.unreadable().sum() > self.column.unreadable().sum():
            raise AppraisalError(f"{self.label} holds {kind}s, and that is not one.")

    def clean(self) -> None:
        if self.errors:
            return
        with errors_to_form(self):
            self.edit = self.build_edit(self.cleaned_data["reason"])
            for name in self.edit.input_columns():
                self.file.table.column(name)  # raises if it is missing; a replay would just skip
            ids, edits = self.file.id_expressions, (self.edit,)
            # The file has been read by its own dictionary already.
            trial = replace(self.sample.definition, id=ids, columns=(), edits=edits)
            self.check_result(trial.read_transfers(self.file.table).table.column(self.edit.column))


class CellCorrectionForm(EditForm):
    prefix = "correct"
    parcel = forms.CharField(label="Parcel id")
    old = forms.CharField(
        label="It now reads", required=False, help_text="Needed only if the parcel's rows differ."
    )
    new = forms.CharField(
        label="It should read", required=False, help_text="Leave it empty to make it blank."
    )

    def build_edit(self, reason: str) -> Edit:
        parcel, old = self.cleaned_data["parcel"], self.cleaned_data["old"]
        rows = np.flatnonzero(np.asarray(pc.equal(self.file.parcel_ids, parcel)))
        cells = self.column.as_written.take(rows).clean_text.fill_null("").unique().to_pylist()
        if not cells:
            raise AppraisalError(f'There is no parcel "{parcel}" in this file.')
        if not old and len(cells) == 1:
            old = cells[0]
        if old not in cells:
            listed = ", ".join(f'"{cell}"' for cell in cells[:6])
            raise AppraisalError(f"That parcel's {self.label} is {listed}. Say which to fix.")
        name, new = self.column_name, self.cleaned_data["new"]
        return CellCorrection(column=name, parcel=parcel, old=old, new=new, reason=reason)


class BlankFillForm(EditForm):
    prefix = "fill"
    value = forms.CharField(
        label="With", required=False, help_text="Leave it empty to use the median of the sales."
    )
    by = forms.ChoiceField(label="The median within each", required=False)

    def __init__(self, sample: ProjectSample, *args: Any) -> None:
        super().__init__(sample, *args)
        categories = [c.name for c in sample.columns if c.distinct <= MAX_CATEGORY_LEVELS]
        set_choices(
            self, "by", [("", "The whole sample"), *column_choices(categories, sample.dictionary)]
        )

    def build_edit(self, reason: str) -> Edit:
        value, by = self.cleaned_data["value"], self.cleaned_data["by"]
        if value and by:
            raise AppraisalError("Give a value or choose a group for the median, not both.")
        if value:
            return BlankFill(column=self.column_name, value=value, reason=reason)
        return median_fill(self.sample.screened_table, self.column_name, by or None, reason)


class LevelRecodeForm(EditForm):
    """Takes an input named "level X" for any level X, even in a column with too many to list."""

    prefix = "recode"

    def levels(self) -> list[tuple[str, int, str]]:
        """Return each level, its number of rows, and the name that was typed for it."""
        if profile_column(self.column).distinct > _MAX_LEVELS_TO_RECODE:
            return []
        counts = self.column.as_written.levels().counts()
        return [(level, n, self.data.get(f"level {level}", level)) for level, n in counts.items()]

    def build_edit(self, reason: str) -> Edit:
        typed = {
            key.removeprefix("level ").replace("\0", ""): new.replace("\0", "").strip()
            for key, new in self.data.items()
            if key.startswith("level ")
        }
        changed = {old: new for old, new in typed.items() if new != old}
        if not changed:
            raise AppraisalError("No level was changed.")
        return LevelRecode(column=self.column_name, levels=changed, reason=reason)

    def check_result(self, result: Column) -> None:
        """Accept any new level, since a recode may change the column's type."""


class ComputedColumnForm(EditForm):
    prefix = "compute"
    name_ = forms.CharField(label="New column's name", max_length=100)
    expression = expression_field(
        "Expression", "For example: [Full Bath] + 0.5 * [Half Bath]", required=True
    )

    def build_edit(self, reason: str) -> Edit:
        name = " ".join(self.cleaned_data["name_"].split())
        if self.file.table.find(name):
            raise AppraisalError(f'There is already a column "{name}". Choose another name.')
        expression = self.cleaned_data["expression"]
        return ComputedColumn(column=name, expression=expression, reason=reason)

    def check_result(self, result: Column) -> None:
        if result.kind != "text" and np.isnan(result.values).all():
            first_error = "".join(result.text.drop_null()[:1].to_pylist()).lstrip("#")
            raise AppraisalError(f"It has no result in any row. {first_error}".strip())
