"""The form that adds or changes a property class."""

from collections.abc import Iterator
from typing import Any

from django import forms

from appraisal.classes import ClassDefinition, check_classes
from appraisal.dictionary import PropertyKind
from appraisal.tables import BLANK_GROUP
from models_app.classes.counts import ClassFiles, CodeCount, match_codes
from models_app.classes.editing import with_changed_class, with_new_class
from models_app.core.forms import (
    errors_to_form,
    expression_field,
    name_choices,
    selected_codes,
    set_choices,
)

_KIND_LABELS = {PropertyKind.UNKNOWN: "Mixed, or not known"}


class ClassForm(forms.Form):
    """Cleaning sets `definitions` to all of the project's classes, with this one's change."""

    name = forms.CharField(max_length=60)
    kind = forms.ChoiceField(
        label="Kind of property",
        choices=[(kind.value, _KIND_LABELS.get(kind, kind.capitalize())) for kind in PropertyKind],
        initial=PropertyKind.UNKNOWN.value,
        help_text="It sets the class's default IAAO ranges.",
    )
    codes = forms.MultipleChoiceField(required=False)
    where = expression_field(
        "Condition",
        "Optional, such as units >= 5. It can read computed columns. With codes, a parcel needs "
        "both. A blank result does not meet it.",
    )
    pooled_with = forms.ChoiceField(
        label="Pool its sales with",
        required=False,
        help_text="For a class with few sales. The other class's rules and models then serve both.",
    )

    def __init__(
        self,
        files: ClassFiles,
        current: list[ClassDefinition],
        old: ClassDefinition | None,
        data: Any,
    ) -> None:
        super().__init__(data)
        self.class_files, self.current, self.old = files, current, old
        self.definitions = current
        self.codes_listed = list(files.codes)
        if old:
            matches = match_codes(old.codes, [listed.code for listed in files.codes])
            chosen = []
            for code, match in zip(old.codes, matches, strict=True):
                chosen.append((code if match is None else match) or BLANK_GROUP)
                if match is None:  # it stays, since next year's file may have it
                    self.codes_listed.append(CodeCount(code, code or "Blank", 0, 0))
            self.initial = vars(old) | {"kind": old.kind.value, "codes": chosen}
        set_choices(self, "codes", name_choices(c.code or BLANK_GROUP for c in self.codes_listed))
        partners = [other.name for other in current if other != old and not other.pooled_with]
        set_choices(self, "pooled_with", name_choices(partners, "No other class"))
        if old and old.takes_the_rest:
            del self.fields["codes"], self.fields["where"]
        if not partners:
            del self.fields["pooled_with"]

    def code_rows(self) -> Iterator[dict[str, Any]]:
        """Yield each code with its counts, its box's state, and the classes that now list it."""
        checked = self["codes"].value() or []
        codes = [listed.code for listed in self.codes_listed]
        matches = {other.name: match_codes(codes, other.codes) for other in self.current}
        for index, listed in enumerate(self.codes_listed):
            value = listed.code or BLANK_GROUP
            owners = [name for name, found in matches.items() if found[index] is not None]
            yield {
                "listed": listed,
                "value": value,
                "checked": value in checked,
                "classes": owners or [self.current[-1].name],
            }

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        with errors_to_form(self):
            definition = ClassDefinition(
                name=data["name"],
                kind=PropertyKind(data["kind"]),
                codes=selected_codes(data.get("codes", ())),
                where=data.get("where", ""),
                pooled_with=data.get("pooled_with", ""),
            )
            if self.old:
                self.definitions = with_changed_class(self.current, self.old.name, definition)
            else:
                self.definitions = with_new_class(self.current, definition)
            check_classes(self.definitions)
            self.class_files.count(
                self.definitions
            )  # refuses a condition that a file cannot answer
