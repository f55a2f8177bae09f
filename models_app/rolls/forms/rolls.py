"""Planning a roll: its parcels, its models and the office's rules."""

from dataclasses import replace
from typing import Any

from django import forms

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.evidence.similarity import size_column
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name
from appraisal.roll.estimates import Valuer
from appraisal.roll.plan import BUILDINGS, MAX_PARTS, REMEDIES, Part, Plan, Rules, Tier
from appraisal.sales.roles import Roles
from appraisal.serialization import to_data
from appraisal.tables.table import Table
from models_app.core.forms import choices, expression_field, offer, refusals
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.modeling.models import Run, finished
from models_app.rolls.models.roll import Roll, with_typical_sales

_TIERS = 4
_SUFFIXES = [str(at) for at in range(1, MAX_PARTS)]
_SHARE, _VACANT = "share", "vacant"
_LANDS = {
    "": "None, or a hybrid's own",
    _VACANT: "All of the value: vacant land",
    _SHARE: "A stated share",
}
_PART_FIELDS = ("run", "where", "land", "share")


def _dollars_field(label: str, least: int = 1) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=least, max_value=10**12, required=False)


def _percent_field(label: str, least: float, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(
        label=label, min_value=least, max_value=100, required=False, help_text=help_text
    )


def _remedy_field(label: str) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=list(REMEDIES.items()), required=False)


class RollForm(forms.Form):
    """The main part's fields have plain names. Those of the others end in their number."""

    dataset = forms.ModelChoiceField(Dataset.objects.none(), label="Parcels", empty_label=None)
    blank = _remedy_field("If a characteristic is blank")
    unseen = _remedy_field("If a level had no sales")
    buildings = forms.ChoiceField(
        label="If a parcel has several buildings", choices=list(BUILDINGS.items()), required=False
    )
    size = forms.ChoiceField(label="A building's size is in", required=False)
    identical = forms.MultipleChoiceField(
        label="Units that agree in all of these get one value, their median",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    round_down = forms.BooleanField(label="Round down, not to the nearest", required=False)
    minimum = _dollars_field("Minimum value ($)")
    level = _percent_field(
        "Assessment level (%)", 0.01, "Gives an assessed value beside the market value."
    )
    carry = forms.BooleanField(required=False, initial=True)

    def __init__(
        self, project: Project, source: Roll | None, data: Any = None, run: str | None = None
    ) -> None:
        self.project, self.source = project, source
        self.runs = {
            r.pk: r for r in finished(project.pk).defer("results_data").order_by("-number")
        }
        level = project.standard.level
        initial = _showing(source) if source else {"level": f"{100 * level:g}" * (level < 1)}
        initial |= {"run": run} if run else {}
        given = data or initial
        self.others = [at for at in _SUFFIXES if f"run{at}" in given]
        if data and (
            "add" in data or "remove" in data
        ):  # only the parts change: nothing is checked
            initial, data = data.dict() | {"identical": data.getlist("identical")}, None
            initial["carry"] = "carry" in given
            spare = [at for at in _SUFFIXES if at not in self.others][: "add" in given]
            self.others = [at for at in self.others + spare if at != given.get("remove")]
        super().__init__(data, initial=initial)
        self.datasets = confirmed(project.pk, Dataset.Kind.PARCELS)
        offered = self.datasets or confirmed(project.pk, Dataset.Kind.SALES)
        self.fields["dataset"].queryset = offered  # type: ignore[attr-defined]
        kinds = {column.name: column.type for each in offered for column in each.profile.columns}
        offer(self, "identical", choices(kinds))
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        offer(self, "size", choices(numbers, "The model's floor area"))
        for suffix in ("", *self.others):
            self._add_part(suffix)
        for at in range(_TIERS):
            self.fields[f"start{at}"] = _dollars_field("Values from ($)", 0)
            self.fields[f"step{at}"] = _dollars_field("Round to ($)")
        self.asked: list[str] = []

    def _add_part(self, suffix: str) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}  # roll.css goes by their names
        for pk, run in self.runs.items():
            kind = "Market" if run.specification_data.get("form") == "market" else "Regression"
            groups.setdefault(f"{kind} models", []).append((str(pk), str(run)))
        runs = list(groups.items())
        lands = [*_LANDS.items(), *runs]
        fields = [
            forms.ChoiceField(label="Model", choices=runs),
            expression_field("For the parcels where", required=bool(suffix)),
            forms.ChoiceField(label="Land value from", choices=lands, required=False),
            _percent_field("Land's share (%)", 0),
        ]
        fields[1].widget.attrs["placeholder"] = "class = 'Condo'" if suffix else "All the rest"
        self.fields |= {f"{n}{suffix}": f for n, f in zip(_PART_FIELDS, fields, strict=True)}

    @property
    def parts(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(at, [self[f"{name}{at}"] for name in _PART_FIELDS]) for at in ("", *self.others)]

    @property
    def tiers(self) -> list[list[forms.BoundField]]:
        return [[self[f"start{at}"], self[f"step{at}"]] for at in range(_TIERS)]

    @property
    def aliases(self) -> list[forms.BoundField]:
        return [self[key] for key in self.asked]

    def clean(self) -> None:
        if self.errors:
            return
        dataset = self.cleaned_data["dataset"]
        with refusals(self), dataset.table(around_row=0) as table:
            parts = tuple(self._part(suffix) for suffix in (*self.others, ""))
            runs = [self.runs[key] for part in parts for key in part.models]
            models = {run.pk: run.model for run in runs}
            plan = Plan(parts=parts, roles=_roles(dataset, table, runs[-1]), rules=self._rules())
            aliases = self._aliases(Valuer(plan, models), table, dataset)
            if not self.errors:
                plan = self._sized(Valuer(replace(plan, aliases=aliases), models), table)
                self.plan = with_typical_sales(plan, runs)
                Valuer(self.plan, models).check(table)

    def _part(self, suffix: str) -> Part:
        run, where, land, share = (self.cleaned_data[f"{name}{suffix}"] for name in _PART_FIELDS)
        if land == _SHARE and share is None:
            raise AppraisalError("Give the land's share of the value.")
        return Part(
            model=int(run),
            where=where,
            land_model=int(land) if land.isdigit() else None,
            land_share=share / 100 if land == _SHARE else 1 if land == _VACANT else None,
        )

    def _rules(self) -> Rules:
        data = self.cleaned_data
        pairs = [(data[f"start{at}"], data[f"step{at}"]) for at in range(_TIERS)]
        if any(start and not step for start, step in pairs):
            raise AppraisalError("Say what each rounding tier rounds to.")
        main_only = data["buildings"] in ("area", "main", "")
        return Rules(
            **{name: data[name] for name in ("blank", "unseen", "minimum") if data[name]},
            buildings="together" if main_only else data["buildings"],
            main_only=main_only,
            add_area=data["buildings"] in ("area", ""),
            identical=tuple(data["identical"]),
            tiers=tuple(
                Tier(*pair) for pair in sorted((start or 0, step) for start, step in pairs if step)
            ),
            round_down=data["round_down"],
            level=data["level"] and data["level"] / 100,
        )

    def _sized(self, valuer: Valuer, table: Table) -> Plan:
        plan, chosen = valuer.plan, self.cleaned_data["size"]
        if plan.rules.buildings != "together":
            return plan
        if chosen and not table.find(chosen):
            raise AppraisalError(f'The file has no "{chosen}". Say where a building\'s size is.')
        size = chosen or size_column(valuer.columns(table), table) or ""
        return replace(plan, rules=replace(plan.rules, size=size))

    def _aliases(self, valuer: Valuer, table: Table, dataset: Dataset) -> dict[str, str]:
        """A column that the file has under another name gets a field in which to say which."""
        missing = [name for name in valuer.model_columns() if not table.find(name)]
        known = _by_role(valuer, dataset) | (self.source.plan.aliases if self.source else {})
        aliases = {}
        for name in missing:
            self.asked.append(key := f"column {name}")
            self.fields[key] = forms.ChoiceField(
                label=name, choices=choices(table.names, "Choose…")
            )
            if (own := self.data.get(key) or known.get(name)) in table.names:
                aliases[name] = own
        self.data = self.data.copy()  # type: ignore[attr-defined]
        for name, own in aliases.items():
            self.data[f"column {name}"] = own
        if unmatched := [f'"{name}"' for name in missing if name not in aliases]:
            self.add_error(
                None,
                f"The model needs {formatting.comma_list(unmatched, 12)}, which {dataset.name} lacks. "
                "Say which of its columns holds the same thing, or upload another file.",
            )
        return aliases

    def roll(self) -> Roll:
        """Unsaved."""
        source = self.source if self.cleaned_data["carry"] else None
        return Roll(
            project=self.project,
            run=self.runs[self.plan.parts[-1].model],
            dataset=self.cleaned_data["dataset"],
            plan_data=to_data(self.plan),
            source=source,
            revision=source.revision if source else 0,
        )


def _roles(parcels: Dataset, table: Table, run: Run) -> Roles:
    """Where the parcels name no neighbourhood, the column that the sales use will do."""
    theirs = run.dataset.roles.neighborhood
    named = parcels.roles.neighborhood or (theirs and table.find(theirs)) or ""
    return replace(parcels.roles, neighborhood=named)


def _by_role(valuer: Valuer, dataset: Dataset) -> dict[str, str]:
    """The file's own id and coordinates stand for the model's."""
    roles, found = dataset.roles, {}
    for spec in (model.specification for model in valuer.models.values()):
        ids = zip(spec.id, roles.id, strict=True) if len(spec.id) == len(roles.id) else ()
        for text, own in ((spec.latitude, roles.latitude), (spec.longitude, roles.longitude), *ids):
            if text and isinstance(node := parse_expression(text), Name):
                found[node.name] = own
    return found


def _showing(roll: Roll) -> dict[str, Any]:
    rules = roll.plan.rules
    shown: dict[str, Any] = vars(rules) | {"minimum": rules.minimum or None}
    shown["buildings"] = rules.for_buildings
    shown["level"] = rules.level and f"{100 * rules.level:g}"
    for at, tier in enumerate(rules.tiers):
        shown |= {f"start{at}": tier.start, f"step{at}": tier.step}
    for at, part in enumerate(roll.plan.parts, 1):
        share = None if part.land_share is None else f"{100 * part.land_share:g}"
        land = _VACANT if part.vacant else _SHARE if share else part.land_model
        cells = part.model, part.where, land, None if part.vacant else share
        suffix = "" if at == len(roll.plan.parts) else at
        shown |= {f"{name}{suffix}": cell for name, cell in zip(_PART_FIELDS, cells, strict=True)}
    return shown
