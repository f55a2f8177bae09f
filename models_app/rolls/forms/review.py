"""Forms for finding parcels in a roll, amending them, and signing the roll."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from appraisal import formatting
from appraisal.dictionary import label_sentence
from appraisal.roll import NO_CLASS, ClassMove, Concern, EntryTag, QueueFilter
from appraisal.tables import american_spelling, check_file_size
from appraisal.valuation import ValueStatus
from models_app.core.forms import errors_to_form, name_choices, reason_field, set_choices
from models_app.core.models.user import User
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.sign_off import count_withheld_rows

_CONCERNS: dict[str, Concern | EntryTag] = {c.name.lower(): c for c in Concern}
_CONCERNS |= {tag.name.lower(): tag for tag in EntryTag}


def _text_field(label: str, widget: forms.Widget, **options: Any) -> forms.CharField:
    widget.attrs |= {"placeholder": label, "aria-label": label}
    return forms.CharField(required=False, widget=widget, **options)


def _limit_field(label: str) -> forms.FloatField:
    widget = forms.NumberInput({"placeholder": label, "aria-label": label})
    return forms.FloatField(label=label, required=False, widget=widget)


def _select_field(label: str, options: list[tuple[str, str]]) -> forms.ChoiceField:
    widget = forms.Select({"aria-label": label, "data-submit": True})
    return forms.ChoiceField(label=label, choices=options, required=False, widget=widget)


class QueueFilterForm(forms.Form):
    """The review queue's filters. The fields' names are the parameters in its URL."""

    search = _text_field("Parcel id", forms.SearchInput(), max_length=200)
    status = _select_field("Status", name_choices(ValueStatus, "Any status"))
    concern = _select_field("Concern", [("", "Any concern"), *_CONCERNS.items()])
    part = _select_field("Class", [])
    neighborhood = _text_field("Neighborhood", forms.TextInput({"list": "areas"}))
    cause = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    least_value = _limit_field("Value from")
    most_value = _limit_field("Value to")
    least_change = _limit_field("% change from")
    most_change = _limit_field("% change to")

    def __init__(self, roll: Roll, parameters: QueryDict) -> None:
        data = {american_spelling(name): value for name, value in parameters.items()}
        data["concern"] = american_spelling(parameters.get("concern", ""))
        super().__init__(data, auto_id=False)
        self._class_labels = {str(each.index): each.name for each in roll.classes}
        if NO_CLASS in roll.class_totals:
            self._class_labels[str(NO_CLASS)] = roll.plan.class_name(NO_CLASS)
        set_choices(self, "part", [("", "Any class"), *self._class_labels.items()])
        self._roll = roll
        searched = roll.plan.id_kind.capitalize()
        self.fields["search"].widget.attrs |= {"placeholder": searched, "aria-label": searched}

    def _filled_in(self) -> dict[str, Any]:
        """Return the filters that are set. One that is invalid shows its error, and is left out."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}

    @property
    def filters(self) -> QueueFilter:
        data = self._filled_in()
        return QueueFilter(
            search=data.get("search", ""),
            status=data.get("status", ""),
            cause=data.get("cause", ""),
            neighborhood=data.get("neighborhood", ""),
            concern=_CONCERNS.get(data.get("concern", "")),
            class_index=int(data["part"]) if "part" in data else None,
            min_value=data.get("least_value"),
            max_value=data.get("most_value"),
            min_change=data.get("least_change"),
            max_change=data.get("most_change"),
        )

    def describe(self) -> str:
        """Describe the filters in words, or return "" for the whole roll."""
        return "; ".join(self._describe(name, value) for name, value in self._filled_in().items())

    def _describe(self, name: str, value: Any) -> str:
        match name:
            case "search":
                return f'id containing "{value}"'
            case "status" | "neighborhood":
                return f"{name} {value}"
            case "concern":
                return _CONCERNS[value].lower()
            case "part":
                return self._class_labels[value]
            case "cause":
                return label_sentence(value, self._roll.reason_dictionary)
        return f"{self.fields[name].label} {formatting.quantity(value)}".lower()


class DollarsField(forms.IntegerField):
    """Whole dollars, which may be typed with a dollar sign and commas."""

    widget = forms.TextInput(attrs={"inputmode": "numeric"})

    def to_python(self, value: Any) -> Any:
        match = re.fullmatch(r"\s*\$?(\d{1,3}(,\d{3})+|\d+)\s*", str(value))
        return super().to_python(match[1].replace(",", "") if match else value)


class AmendmentForm(forms.Form):
    """The reason that every amendment needs."""

    reason = reason_field()

    def build_amendment(self, roll: Roll, kind: str, user: User) -> Amendment:
        """Return an unsaved amendment. Raises AppraisalError if the roll is signed."""
        roll.check_unsigned()
        reason = self.cleaned_data["reason"]
        return Amendment(project=roll.project, roll=roll, author=user, kind=kind, reason=reason)


class OverrideForm(AmendmentForm):
    amount = DollarsField(label="Set the value to ($)", min_value=1, max_value=10**12)
    field_order = ("amount", "reason")


class AmendSelectionForm(AmendmentForm):
    """Applies a factor to the parcels that the queue's filters select, or accepts their values."""

    amount = forms.FloatField(label="Factor", required=False, help_text="For 5% less, 0.95.")
    seen = forms.IntegerField(widget=forms.HiddenInput)  # how many parcels the user was shown
    field_order = ("amount", "reason")


class ChangeFileForm(AmendmentForm):
    file = forms.FileField(label="File of changes")
    field_order = ("file", "reason")

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        with errors_to_form(self, "file"):
            check_file_size(file.size)
        return file


class LargeMovesForm(forms.Form):
    """A box to check for each large move in a class's total."""

    revision = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, roll: Roll, moves: list[ClassMove], data: Any = None) -> None:
        super().__init__(data, initial={"revision": roll.revision}, use_required_attribute=False)
        self.moves = moves
        for move in moves:
            self.fields[f"move{move.index}"] = forms.BooleanField(
                label=f"I know of this move. {label_sentence(move.describe(), roll.dictionary)}",
                label_suffix="",
                error_messages={"required": "Check the class's values, and then this box."},
            )


class SignOffForm(LargeMovesForm):
    """Signs a roll. The signer acknowledges its large moves, and its unreviewed parcels."""

    note = forms.CharField(label="Note for the record", max_length=2_000, required=False)
    knowing = forms.BooleanField(error_messages={"required": "Fix them first, or check this box."})

    def __init__(self, roll: Roll, data: Any = None) -> None:
        super().__init__(roll, roll.large_moves, data)  # whoever else has acknowledged them
        unvalued, review = roll.totals.counts["unvalued"], roll.totals.counts["review"]
        label = f"I know that {unvalued:,} are unvalued and {review:,} await review"
        if withheld := count_withheld_rows(roll):
            label += f", and that the CAMA file leaves out {withheld:,} with no id or a disputed id"
        self.fields["knowing"].label = label
        if not (unvalued or review or withheld):
            del self.fields["knowing"]
