"""The regression builder's form."""

from dataclasses import replace
from typing import Any

from django import forms

from appraisal.approaches import FORMS, get_functional_form
from appraisal.errors import AppraisalError
from appraisal.formula import MAX_TERM_LEVELS, misspelling_warnings, parse_expression, quote_column
from appraisal.sales import SelectedSales, screen_sales, select_screened
from appraisal.specification import MAX_TERMS, Specification
from models_app.core.forms import CODE_INPUT_ATTRS, errors_to_form, expression_field
from models_app.modeling.forms.specification import SpecificationForm
from models_app.modeling.forms.terms import TermRow
from models_app.samples.services import ProjectSample


class BuilderForm(SpecificationForm):
    """A regression's settings, with a TermRow for each of its terms."""

    price = expression_field("Price", required=True)
    date = expression_field("Sale date")
    id = forms.CharField(
        label="Parcel id",
        help_text="One part on each line.",
        required=False,
        widget=forms.Textarea(CODE_INPUT_ATTRS | {"rows": 1}),
    )
    form = forms.ChoiceField(
        required=False,
        choices=lambda: [
            (name, name.capitalize()) for name, form in FORMS.items() if form.family == "regression"
        ],
    )
    method = forms.ChoiceField(
        label="Selection",
        required=False,
        choices=[
            ("enter", "Enter every term"),
            ("stepwise", "Stepwise"),
            ("forward", "Forward"),
            ("backward", "Backward"),
        ],
    )
    group_by = forms.CharField(
        label="A separate model for each", required=False, widget=forms.Select
    )
    weight = expression_field("Weight", "For example: 1 / living_area")
    enter_p = forms.FloatField(
        label="p to enter", required=False, widget=forms.NumberInput({"placeholder": "0.05"})
    )
    remove_p = forms.FloatField(
        label="p to remove", required=False, widget=forms.NumberInput({"placeholder": "0.10"})
    )
    errors_ = forms.ChoiceField(
        label="Standard errors",
        required=False,
        choices=[("ordinary", "Ordinary"), ("robust", "Robust to unequal variance")],
    )
    level = forms.ChoiceField(
        label="From logs to dollars",
        required=False,
        choices=[
            ("median", "Median ratio of 1"),
            ("total", "Total value equals total price"),
            ("mean", "Mean (smearing)"),
        ],
    )
    robust = forms.BooleanField(label="Robust fit: give outliers less weight", required=False)
    constant = forms.BooleanField(label="Include a constant", required=False)

    def __init__(self, sample: ProjectSample, data: Any, rows: list[TermRow] | None = None) -> None:
        super().__init__(sample, data)
        groups = {"": "No: one model"}
        for column in sample.characteristics:
            if 1 < column.distinct <= MAX_TERM_LEVELS:
                groups[quote_column(column.name)] = sample.dictionary.label(column.name)
        chosen = data.get("group_by", "")
        groups.setdefault(chosen, chosen)  # an uploaded specification may group by an expression
        self.fields["group_by"].widget.choices = list(groups.items())
        keys = data.getlist("term")[: MAX_TERMS + 1] if rows is None else []
        self.rows = rows or [TermRow.from_post(data, key) for key in keys]
        self.sales: SelectedSales | None = None
        self.sales_error = ""
        self.warnings: list[str] = []

    @classmethod
    def from_specification(
        cls, sample: ProjectSample, spec: dict[str, Any], project_time: bool = True
    ) -> "BuilderForm":
        """Return a builder filled in from a specification, which may have no terms yet.

        A regression always takes the project's time adjustment, so it ignores `project_time`.
        """
        data = cls.form_data(spec, constant="true")
        ids = spec.get("id") or []
        data["errors_"] = spec.get("errors", "")
        data["id"] = ids if isinstance(ids, str) else "\n".join(ids)
        rows = [TermRow.from_term(term, sample.edited_table) for term in spec.get("terms", [])]
        return cls(sample, data, rows)

    @property
    def has_advanced_settings(self) -> bool:
        """Whether any of the less usual settings is in use."""
        usual = {"errors_": "ordinary", "level": "median"}
        names = ("weight", "holdout", "enter_p", "remove_p", "robust", *usual)
        return any(
            self.cleaned_data.get(name, True) not in (None, "", False, usual.get(name))
            for name in names
        )

    def specification_data(self) -> dict[str, Any]:
        data = super().specification_data()
        data["errors"] = data.pop("errors_", "ordinary")  # Django forms reserve the name `errors`
        data["id"] = [line.strip() for line in data.get("id", "").splitlines() if line.strip()]
        return data

    def select_sales(self) -> SelectedSales | None:
        """Set and return the sales to preview terms on. They need no time adjustment."""
        self.is_valid()
        try:
            spec = self.with_terms(["0"])
            self.sales = select_screened(screen_sales(self.sample.raw_table, spec), spec)
            if spec.keep:
                condition = parse_expression(spec.keep)
                self.warnings = misspelling_warnings(condition, self.sales.transfers.table)
        except AppraisalError as error:
            self.sales_error = str(error)
        return self.sales

    def check_rows(self) -> None:
        """Give each term its preview or its error."""
        sales = self.select_sales()
        for row in self.rows:
            row.check(sales)

    def specification(self, runnable: bool) -> Specification | None:
        """Return the specification, or None with errors on the form. `runnable` checks the fit."""
        if not self.is_valid():
            return None
        with errors_to_form(self):
            spec = self.with_terms([row.data() for row in self.rows])
            if runnable:
                model_form = get_functional_form(spec.form)
                model_form.check_specification(self.sample.raw_table, replace(spec, time=None))
            return spec
        return None
