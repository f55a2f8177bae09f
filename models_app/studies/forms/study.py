"""What to study, and how. It lives in the address, so that a study can be bookmarked."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from django import forms
from django.http import QueryDict

from appraisal.ratios.trimming import Trim
from models_app.core.forms import DateInput
from models_app.core.models.project import Project
from models_app.studies.services.study import Choices
from models_app.studies.services.value_sources import ValueSource, columns_of, value_sources

_NOTHING = "none"


def _choice(label: str, *options: tuple[str, str]) -> forms.ChoiceField:
    gone = {"invalid_choice": "That is not in this project, or is no longer."}
    return forms.ChoiceField(label=label, choices=options, required=False, error_messages=gone)


def _date(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=DateInput)


def _grouped(sources: Sequence[ValueSource]) -> list[Any]:
    headed = groupby(sources, lambda source: source.heading)
    return [(heading, [(s.key, s.label) for s in found]) for heading, found in headed]


class StudyForm(forms.Form):
    values = _choice("Values")
    before = _choice("Earlier values")
    sales = _choice("Sales", ("", "Those that its model used"), ("sample", "The current sample"))
    time = _choice(
        "Prices",
        ("", "As in the sample"),
        ("none", "As paid"),
        ("trend", "By the ratios' trend"),
    )
    as_of = _date("Values are as of")
    first = _date("Sales from")
    last = _date("Sales to")
    trim = _choice(
        "Trim",
        ("", "Nothing"),
        ("3", "Extremes (3 IQR)"),
        ("1.5", "Outliers (1.5 IQR)"),
    )
    logs = _choice("Trim on", ("", "Ratios"), ("on", "Log ratios"))
    cap = _choice("Trim at most", ("", "5%"), ("10", "10%"))
    market = _choice(
        "Uploaded values are", ("", "At the legal level"), ("on", "Full market values")
    )

    def __init__(self, project: Project, query: QueryDict) -> None:
        self.sources = value_sources(project)
        given = {name: str(query[name]) for name in self.base_fields if query.get(name)}
        for name, kind in (("run", "held"), ("roll", "roll")):  # as other pages link here
            if name in query:
                given.setdefault("values", f"{kind}:{query[name]}")
        first = next((s for s in self.sources if s.likely or not s.column), None)
        key = given.setdefault("values", first.key if first else "")
        self.source = source = next((s for s in self.sources if s.key == key), None)
        unused = [] if source and source.one_model else ["sales"]
        unused += ["time", "as_of"] * bool(source and source.run)
        unused += ["logs", "cap"] * ("trim" not in given)
        unused += ["market"] * (project.standard.level == 1)
        self.given = {name: value for name, value in given.items() if name not in unused}
        self.earlier = self._earlier(source) if source else []
        # A comparison chosen for other values may mean nothing for these.
        if self.given.get("before") not in (_NOTHING, *(each.key for each in self.earlier)):
            self.given.pop("before", None)
        super().__init__(
            {"before": self._usual_before()} | self.given, use_required_attribute=False
        )
        for name in unused:
            del self.fields[name]
        lead = [] if source else [("", "Choose the values…")]
        for name, options in (
            ("values", lead + _grouped(self.sources)),
            ("before", [(_NOTHING, "None"), *_grouped(self.earlier)]),
        ):
            self.fields[name].choices = options  # type: ignore[attr-defined]
        for field in self.fields.values():
            field.widget.attrs["form"] = "study"
            if not isinstance(field, forms.DateField):  # a date changes with each key pressed
                field.widget.attrs["data-submit"] = True

    def _earlier(self, source: ValueSource) -> list[ValueSource]:
        """A column of the sales must be one of the file whose sales are studied."""
        run = Choices(values=source, current_sample="sales" in self.given).run
        others = [s for s in self.sources if not s.run and not (run and s.kind == "sales")]
        return [s for s in others + (columns_of(run.dataset) if run else []) if s.key != source.key]

    def _usual_before(self) -> str:
        """For new values, those that the office has now."""
        source = self.source
        if source is None or source.uploaded:
            return _NOTHING

        def is_prior(each: ValueSource) -> bool:
            if each.kind == "prior":
                return each.roll == source.roll
            return bool(each.dataset and each.column == each.dataset.roles.prior_value)

        priors = sorted(
            filter(is_prior, self.earlier),
            key=lambda each: (each.kind != "prior", each.kind != "sales"),
        )
        return priors[0].key if priors else _NOTHING

    @property
    def options(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ("values", "before")]

    @property
    def customised(self) -> bool:
        return any(field.name in self.given for field in self.options)

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and first > last:
            self.add_error("last", "The last day of the sales is before the first.")

    def choices(self) -> Choices:
        data = self.cleaned_data
        assert self.source is not None
        cap = int(data.get("cap") or 5) / 100
        return Choices(
            values=self.source,
            before=next((each for each in self.earlier if each.key == data["before"]), None),
            current_sample=bool(data.get("sales")),
            time=data.get("time", ""),
            as_of=data.get("as_of"),
            first=data["first"],
            last=data["last"],
            trim=Trim(float(data["trim"]), bool(data.get("logs")), cap) if data["trim"] else None,
            market=bool(data.get("market")),
        )
