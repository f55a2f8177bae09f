"""The form for what to study, and how. It reads the query string, so a study can be bookmarked."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.ratios import OutlierTrim, StudyOptions
from models_app.core.forms import DateInput, set_choices
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass
from models_app.studies.services.study import StudyChoices
from models_app.studies.services.study_classes import StudyClass, study_classes
from models_app.studies.services.value_sources import ValueSource, column_sources, value_sources

_NO_COMPARISON = "none"


def _choice(label: str, options: dict[str, str]) -> forms.ChoiceField:
    errors = {"invalid_choice": "That choice is not in this project. Choose another."}
    return forms.ChoiceField(label=label, choices=options, required=False, error_messages=errors)


def _option_groups(sources: Iterable[ValueSource]) -> list[Any]:
    groups = groupby(sources, lambda source: source.heading)
    return [(title, [(source.key, source.label) for source in group]) for title, group in groups]


def _default_values(sources: list[ValueSource], property_class: PropertyClass | None) -> str:
    """Return the key of the class's newest model or, for all classes at once, the newest roll."""
    likely = [source for source in sources if source.holds_values]
    if property_class is None:
        likely.sort(key=lambda source: source.kind != "roll")
    else:
        own = None if property_class.stated else property_class.modeled_in.pk
        likely = [s for s in likely if s.run is None or s.run.property_class_id == own] or likely
    return likely[0].key if likely else ""


def _choose_class(
    classes: list[StudyClass], property_class: PropertyClass | None, part: str | None
) -> StudyClass | None:
    if len(classes) == 1:
        return classes[0]
    typed = [c for c in classes if c.is_typed and str(c.position) == part]
    named = [c for c in classes if not c.is_typed and c.property_class == property_class]
    return next(iter(typed + named), None)


class StudyForm(forms.Form):
    """`source` is the chosen values, and `parameters` has the choices that apply to them.

    `classes` are those that have the values. `chosen_class` is None if the address names none.
    """

    values = _choice("Values", {})
    before = _choice("Earlier values", {})
    sales = _choice("Sales", {"": "Those that its model used", "sample": "The current sample"})
    time = _choice("Prices", {"": "As in the sample", "none": "Unadjusted", "trend": "Ratio trend"})
    as_of = forms.DateField(label="Values are as of", required=False, widget=DateInput)
    first = forms.DateField(label="Sales from", required=False, widget=DateInput)
    last = forms.DateField(label="Sales to", required=False, widget=DateInput)
    trim = _choice("Trim", {"": "Nothing", "3": "Extremes (3 IQR)", "1.5": "Outliers (1.5 IQR)"})
    logs = _choice("Trim on", {"": "Ratios", "on": "Log ratios"})
    cap = _choice("Trim at most", {"": "5%", "10": "10%"})
    market = _choice("Uploaded values are", {"": "At the legal level", "on": "Full market values"})

    def __init__(
        self, project: Project, property_class: PropertyClass | None, query: QueryDict
    ) -> None:
        sources = value_sources(project)
        data = {name: str(query[name]) for name in self.base_fields if query.get(name)}
        for name, kind in (("run", "held"), ("roll", "roll")):  # other pages link here with these
            if name in query:
                data.setdefault("values", f"{kind}:{query[name]}")
        data.setdefault("values", _default_values(sources, property_class))
        self.source = next((source for source in sources if source.key == data["values"]), None)
        self.classes = study_classes(project, self.source) if self.source else []
        self.chosen_class = _choose_class(self.classes, property_class, query.get("part"))
        unused = self._unused_fields(data)
        self.parameters = {name: value for name, value in data.items() if name not in unused}
        self._earlier = {source.key: source for source in self._earlier_sources(sources)}
        # A comparison that was chosen for other values may not apply to these.
        if self.parameters.get("before") not in (_NO_COMPARISON, *self._earlier):
            self.parameters.pop("before", None)
        data = {"before": self._default_comparison()} | self.parameters
        super().__init__(data, use_required_attribute=False)
        for name in unused:
            del self.fields[name]
        prompt = [] if self.source else [("", "Choose the values…")]
        comparisons = [(_NO_COMPARISON, "None"), *_option_groups(self._earlier.values())]
        set_choices(self, "values", prompt + _option_groups(sources))
        set_choices(self, "before", comparisons)
        for field in self.fields.values():
            field.widget.attrs["form"] = "study"
            if not isinstance(field, forms.DateField):  # a date changes with each key pressed
                field.widget.attrs["data-submit"] = True

    @property
    def _classes_in_view(self) -> list[StudyClass]:
        return [self.chosen_class] if self.chosen_class else self.classes

    def _unused_fields(self, data: dict[str, str]) -> list[str]:
        has_models = any(study_class.run for study_class in self.classes)
        unused = [] if self.source and self.source.roll and has_models else ["sales"]
        if self.source and self.source.run:
            unused += ["time", "as_of"]
        if "trim" not in data:
            unused += ["logs", "cap"]
        if all(study_class.standard.level == 1 for study_class in self.classes):
            unused.append("market")
        return unused

    def _earlier_sources(self, sources: list[ValueSource]) -> list[ValueSource]:
        """Return what the values can be compared with. A sales column must be in their own file."""
        if self.source is None:
            return []
        candidates = [source for source in sources if not source.run]
        run = next((c.run for c in self._classes_in_view if c.run), None)
        if run and "sales" not in self.parameters:
            candidates = [source for source in candidates if source.kind != "sales"]
            candidates += column_sources(run.dataset)
        return [source for source in candidates if source.key != self.source.key]

    def _default_comparison(self) -> str:
        """Compare new values with the prior values: the roll's, the sales' or the parcels'."""
        if self.source is None or self.source.is_uploaded:
            return _NO_COMPARISON
        for kind in ("prior", "sales", "parcels"):
            for key, source in self._earlier.items():
                if source.kind == kind and source.is_prior_value_for(self.source):
                    return key
        return _NO_COMPARISON

    @property
    def option_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ("values", "before")]

    @property
    def has_options(self) -> bool:
        return any(field.name in self.parameters for field in self.option_fields)

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and first > last:
            self.add_error("last", "The last sale date is before the first. Check the dates.")

    def choices(self) -> StudyChoices:
        assert self.source is not None
        data = self.cleaned_data
        trim = None
        if data["trim"]:
            trim = OutlierTrim(float(data["trim"]), bool(data["logs"]), int(data["cap"] or 5) / 100)
        options = StudyOptions(
            time=data.get("time") or "sample",
            as_of=data.get("as_of"),
            first_sale=data["first"],
            last_sale=data["last"],
            trim=trim,
        )
        return StudyChoices(
            values=self.source,
            earlier=self._earlier.get(data["before"]),
            use_current_sample=bool(data.get("sales")),
            uploads_at_market=bool(data.get("market")),
            options=options,
        )
