"""Finding parcels in a roll, and deciding about them."""

import re
from typing import Any

from django import forms

from appraisal import formatting
from appraisal.roll.ledger import MARKS
from appraisal.roll.review import Query
from appraisal.roll.risk import CONCERNS
from appraisal.serialization import from_data
from appraisal.tables.limits import check_bytes
from appraisal.valuation.values import STATUSES
from models_app.core.forms import choices, offer, reason_field, refusals
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.sign_off import withheld_rows


def _bound(label: str) -> forms.FloatField:
    widget = forms.NumberInput({"placeholder": label, "aria-label": label})
    return forms.FloatField(label=label, required=False, widget=widget)


def _picker(label: str, options: list[tuple[str, str]]) -> forms.ChoiceField:
    widget = forms.Select({"aria-label": label, "data-submit": True})
    return forms.ChoiceField(label=label, choices=options, required=False, widget=widget)


class QueryForm(forms.Form):
    search = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Parcel id", "aria-label": "Parcel id"}),
    )
    status = _picker("Status", choices(STATUSES, "Any status"))
    concern = _picker("Concern", [("", "Any concern"), *CONCERNS.items(), *MARKS.items()])
    part = _picker("Model", [])
    neighbourhood = forms.CharField(
        required=False,
        widget=forms.TextInput(
            {"placeholder": "Neighbourhood", "aria-label": "Neighbourhood", "list": "areas"}
        ),
    )
    cause = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    least_value, most_value = _bound("Value from"), _bound("Value to")
    least_change, most_change = _bound("% change from"), _bound("% change to")

    def __init__(self, roll: Roll, data: Any) -> None:
        super().__init__(data, auto_id=False)
        parts = [
            (str(at), f"{run.title}: {part.where or 'the rest'}")
            for at, (part, run, _) in enumerate(roll.parts)
        ]
        offer(self, "part", [("", "Any model"), *parts])

    @property
    def query(self) -> Query:
        """A filter that is not valid shows its error, and is left out."""
        self.is_valid()
        given = {name: each for name, each in self.cleaned_data.items() if each not in ("", None)}
        return from_data(Query, given)

    def describe(self) -> str:
        """Empty for the whole roll."""
        query = self.query
        words = {
            "search": f'id containing "{query.search}"',
            "status": f"status {query.status}",
            "concern": (CONCERNS | MARKS).get(query.concern, "").lower(),
            "part": dict(self.fields["part"].choices).get(str(query.part), ""),  # type: ignore[attr-defined]
            "neighbourhood": f"neighbourhood {query.neighbourhood}",
            "cause": query.cause,
        }
        for name in ("least_value", "most_value", "least_change", "most_change"):
            figure = formatting.quantity(getattr(query, name) or 0)
            words[name] = f"{self.fields[name].label} {figure}".lower()
        return "; ".join(
            said for name, said in words.items() if getattr(query, name) not in ("", None)
        )


class DollarsField(forms.IntegerField):
    widget = forms.TextInput(attrs={"inputmode": "numeric"})

    def to_python(self, value: Any) -> Any:
        typed = re.fullmatch(r"\s*\$?(\d{1,3}(,\d{3})+|\d+)\s*", str(value))
        return super().to_python(typed[1].replace(",", "") if typed else value)


class ReasonForm(forms.Form):
    reason = reason_field()


class OverrideForm(ReasonForm):
    amount = DollarsField(label="Set the value to ($)", min_value=1, max_value=10**12)
    field_order = ("amount", "reason")


class SelectionForm(ReasonForm):
    amount = forms.FloatField(label="Factor", required=False, help_text="For 5% less, 0.95.")
    seen = forms.IntegerField(widget=forms.HiddenInput)  # how many parcels the user was shown
    field_order = ("amount", "reason")


class ChangeFileForm(ReasonForm):
    file = forms.FileField(label="File of changes")
    field_order = ("file", "reason")

    def clean_file(self) -> Any:
        with refusals(self, "file"):
            check_bytes((file := self.cleaned_data["file"]).size)
        return file


class SignForm(forms.Form):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    note = forms.CharField(label="Note for the record", max_length=2_000, required=False)
    knowing = forms.BooleanField(error_messages={"required": "Settle them first, or tick this."})

    def __init__(self, roll: Roll, data: Any = None) -> None:
        super().__init__(data, initial={"revision": roll.revision}, use_required_attribute=False)
        counts, withheld = roll.totals.counts, withheld_rows(roll)
        said = f"{counts['unvalued']:,} are unvalued and {counts['review']:,} await review"
        if withheld:
            said += f", and that the CAMA file leaves out {withheld:,} with no id or a disputed one"
        self.fields["knowing"].label = f"I know that {said}"
        if not counts["unvalued"] + counts["review"] + withheld:
            del self.fields["knowing"]
