"""The builder: a specification as a form."""

from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.calibration.forms import form_named
from appraisal.errors import AppraisalError
from appraisal.sales.selection import SaleRoles, Selection, select_sales
from appraisal.specification import MAX_TERMS, Specification, specification_from
from appraisal.tables.dates import day_of
from appraisal.tables.table import Table
from models_app.forms.base import DateInput, refusals
from models_app.forms.recipes import recipe_of
from models_app.forms.terms import TermRow, posted_row
from models_app.models import Dataset

_CODE = {"class": "code", "spellcheck": "false", "autocomplete": "off"}


def _expression(label: str, help_text: str = "", required: bool = False) -> forms.CharField:
    widget = forms.TextInput(_CODE)
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


class BuilderForm(forms.Form):
    name = forms.CharField(
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": "What this model tries, in a few words"}),
    )
    keep = _expression("Sales to use", "A condition. Blank uses every sale.")
    price = _expression("Price", required=True)
    date = _expression("Sale date")
    id = forms.CharField(
        label="Parcel id",
        help_text="One part on each line.",
        required=False,
        widget=forms.Textarea(_CODE | {"rows": 1}),
    )
    valuation_date = forms.DateField(
        required=False, widget=DateInput, help_text="Blank: the latest sale's date."
    )
    constant = forms.BooleanField(label="Include a constant", required=False)
    # Keys of an uploaded specification that have no field here, to be handed on unchanged.
    others = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, table: Table, data: Any, rows: list[TermRow] | None = None) -> None:
        super().__init__(data)
        self.table = table
        keys = data.getlist("term")[: MAX_TERMS + 1] if rows is None else []
        self.rows = rows or [posted_row(data, key) for key in keys]
        self.sales: Selection | None = None
        self.sales_error = ""

    @classmethod
    def showing(cls, table: Table, spec: dict[str, Any]) -> "BuilderForm":
        """A builder filled in from a specification, which may have no terms yet."""
        others = {k: v for k, v in spec.items() if k not in (*cls.base_fields, "terms")}
        ids = spec.get("id") or []
        data = QueryDict(mutable=True)
        data.update({"constant": "true"} | {k: str(v) for k, v in spec.items() if v is not None})
        data["id"] = ids if isinstance(ids, str) else "\n".join(ids)
        data["others"] = cls.base_fields["others"].prepare_value(others)
        return cls(table, data, [TermRow(recipe_of(t, table)) for t in spec.get("terms", [])])

    def choose_sales(self) -> Selection | None:
        self.is_valid()
        data = self.cleaned_data
        day = day_of(data["valuation_date"]) if data.get("valuation_date") else None
        roles = SaleRoles(data.get("price", ""), data.get("date"), data.get("keep"), day)
        try:
            self.sales = select_sales(self.table, roles)
        except AppraisalError as error:
            self.sales_error = str(error)
        return self.sales

    def check_rows(self) -> None:
        sales = self.choose_sales()
        for row in self.rows:
            row.check(sales)

    def specification(self, runnable: bool) -> Specification | None:
        """None, with the errors on the form, if it cannot be made or, if asked, cannot be run."""
        if not self.is_valid():
            return None
        data = {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}
        others = data.pop("others", {})
        with refusals(self):
            data["id"] = [line.strip() for line in data.get("id", "").splitlines() if line.strip()]
            data["terms"] = [row.recipe.text() for row in self.rows]
            spec = specification_from((others if isinstance(others, dict) else {}) | data)
            if runnable:
                form_named(spec.form).check(self.table, spec)
            return spec
        return None


def first_specification(dataset: Dataset) -> dict[str, Any]:
    roles = dataset.sale_roles()
    return {
        "id": dataset.roles.id_expressions,
        "price": roles.price,
        "date": roles.date,
        "keep": roles.keep,
        "valuation_date": dataset.project.valuation_date,
    }
