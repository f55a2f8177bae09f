"""The fields for a roll's rules, or for those of one of its classes."""

from functools import partial
from typing import Any

from django import forms

from appraisal.errors import AppraisalError
from appraisal.roll import COVERAGE_FALLBACK_LABELS, FALLBACK_LABELS, RollRules, RoundingTier
from appraisal.serialization import stored_fields

_TIER_COUNT = 4
_THRESHOLDS = ("max_rise", "max_fall", "max_class_change")
_SHARES = (*_THRESHOLDS, "level", "prior_level")  # typed as percentages
_dollars_field = partial(forms.IntegerField, min_value=1, max_value=10**12, required=False)
percent_field = partial(forms.FloatField, min_value=0, max_value=100, required=False)
optional_choice = partial(forms.ChoiceField, required=False)


class FieldSet:
    """Some fields of a form, whose names there end in a suffix. Index it by the plain names."""

    def __init__(self, form: forms.Form, suffix: str, fields: dict[str, forms.Field]) -> None:
        self.form = form
        self.suffix = suffix
        self.names = list(fields)
        form.fields |= {name + suffix: field for name, field in fields.items()}

    def __getitem__(self, name: str) -> forms.BoundField:
        return self.form[name + self.suffix]

    def set_initial(self, values: dict[str, Any]) -> None:
        """Give these values to the fields that have none yet."""
        suffixed = {name + self.suffix: value for name, value in values.items()}
        self.form.initial = suffixed | dict(self.form.initial)

    def was_sent(self, name: str) -> bool:
        return name + self.suffix in self.form.data

    @property
    def cleaned_data(self) -> dict[str, Any]:
        return {name: self.form.cleaned_data[name + self.suffix] for name in self.names}


class RuleFields(FieldSet):
    """Every rule but that for several buildings, which is the whole roll's."""

    def __init__(
        self, form: forms.Form, suffix: str, columns: dict[str, str], rules: RollRules
    ) -> None:
        fields: dict[str, forms.Field] = {
            "blank": optional_choice(label="If a characteristic is blank", choices=FALLBACK_LABELS),
            "unseen": optional_choice(label="If a level had no sales", choices=FALLBACK_LABELS),
            "if_not_covered": optional_choice(
                label="If the model does not cover a parcel", choices=COVERAGE_FALLBACK_LABELS
            ),
            "identical": forms.MultipleChoiceField(
                label="Units that agree in all of these get one value, their median",
                choices=columns,
                required=False,
                widget=forms.CheckboxSelectMultiple,
            ),
            "round_down": forms.BooleanField(
                label="Round down, not to the nearest", required=False
            ),
            "minimum": _dollars_field(label="Minimum value ($)"),
            "level": percent_field(
                label="Assessment level (%)",
                min_value=0.01,
                help_text="Gives an assessed value beside the market value.",
            ),
            "prior_level": percent_field(
                label="Level of the prior values (%)",
                min_value=0.01,
                help_text="100 if they are market values.",
            ),
            "max_rise": percent_field(label="Review a rise of over (%)", max_value=10**6),
            "max_fall": percent_field(label="Review a fall of over (%)"),
            "min_dollar_change": _dollars_field(label="If it is at least ($)", min_value=0),
            "max_class_change": percent_field(
                label="Announce a class's move of over (%)", max_value=10**6
            ),
            "review_all": forms.BooleanField(label="Review every value", required=False),
        }
        for index in range(_TIER_COUNT):
            fields[f"start{index}"] = _dollars_field(label="Values from ($)", min_value=0)
            fields[f"step{index}"] = _dollars_field(label="Round to ($)")
        super().__init__(form, suffix, fields)
        self.start = rules
        self.set_initial(_initial_data(rules))

    @property
    def tiers(self) -> list[list[forms.BoundField]]:
        return [[self[f"start{index}"], self[f"step{index}"]] for index in range(_TIER_COUNT)]

    def build(self) -> RollRules:
        data = self.cleaned_data
        tiers = [(data[f"start{index}"] or 0, data[f"step{index}"]) for index in range(_TIER_COUNT)]
        if any(start and not step for start, step in tiers):
            raise AppraisalError("Say what each rounding tier rounds to.")
        shares = {name: None if data[name] is None else data[name] / 100 for name in _SHARES}
        thresholds = {name: shares[name] for name in _THRESHOLDS}
        thresholds["min_dollar_change"] = data["min_dollar_change"] or 0
        # Only a threshold that was sent empty is off. One that was not sent has its default.
        sent: dict[str, Any] = {n: limit for n, limit in thresholds.items() if self.was_sent(n)}
        return RollRules(
            if_blank=data["blank"] or "unvalued",
            if_unknown_level=data["unseen"] or "unvalued",
            if_not_covered=data["if_not_covered"] or RollRules().if_not_covered,
            identical_columns=tuple(data["identical"]),
            tiers=tuple(RoundingTier(*tier) for tier in sorted(t for t in tiers if t[1])),
            round_down=data["round_down"],
            minimum=data["minimum"] or 0,
            assessment_level=shares["level"],
            prior_level=shares["prior_level"],
            review_all=data["review_all"],
            **sent,
        )


def _initial_data(rules: RollRules) -> dict[str, Any]:
    data = stored_fields(rules)  # the fields are named for the stored keys
    data["minimum"] = rules.minimum or None
    data |= {name: None if data[name] is None else f"{100 * data[name]:g}" for name in _SHARES}
    for index, tier in enumerate(rules.tiers):
        data |= {f"start{index}": tier.start, f"step{index}": tier.step}
    return data
