"""A ratio study of stored records. It is worked out when it is asked for, and never stored."""

import datetime as dt
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from appraisal.arrays import IntArray
from appraisal.cache import cached
from appraisal.errors import AppraisalError
from appraisal.ratios import timing
from appraisal.ratios.context import Earlier, Inquiry
from appraisal.ratios.listing import Listing
from appraisal.ratios.pairs import Values, pair, unpriced, values_in
from appraisal.ratios.population import Match, Population
from appraisal.ratios.stored import (
    PRIOR_VALUE,
    ROLL_VALUE,
    roll_population,
    run_selection,
    run_values,
)
from appraisal.ratios.study import Study
from appraisal.ratios.trimming import Trim
from appraisal.reports.study_parts import StudyParts
from appraisal.sales.sample import Sample, screen
from appraisal.sales.selection import Selection
from appraisal.tables.names import suggests
from appraisal.tables.profile import ColumnProfile, profile_column
from appraisal.tables.table import Table
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.datasets.models.decision import in_force
from models_app.modeling.models import Run
from models_app.samples.services import OpenSample
from models_app.studies.services.value_sources import ValueSource

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Choices:
    values: ValueSource
    before: ValueSource | None = None
    current_sample: bool = False  # for a roll, in place of the sales that its model used
    time: str = ""  # as the sales were adjusted; or "none", or "trend"
    as_of: dt.date | None = None
    first: dt.date | None = None
    last: dt.date | None = None
    trim: Trim | None = None
    market: bool = False  # uploaded values are full market values, whatever the legal level

    @property
    def run(self) -> Run | None:
        """Whose sales are studied, if they are not the current sample's."""
        roll = self.values.roll if self.values.one_model and not self.current_sample else None
        return self.values.run or (roll.run if roll else None)


@dataclass(frozen=True)
class OpenStudy:
    project: Project
    choices: Choices
    files: ExitStack
    _tables: dict[int, Table] = field(default_factory=dict)
    _parcels: dict[str, Population] = field(default_factory=dict)

    @cached_property
    def dataset(self) -> Dataset:
        """Of the sales."""
        run = self.choices.run
        found = run.dataset if run else confirmed(self.project.pk, Dataset.Kind.SALES).first()
        if found is None:
            raise AppraisalError("A ratio study needs sales. Upload them under Data.")
        return found

    def _table(self, dataset: Dataset) -> Table:
        if dataset.pk not in self._tables:
            self._tables[dataset.pk] = self.files.enter_context(dataset.table())
        return self._tables[dataset.pk]

    @cached_property
    def _sample(self) -> OpenSample:
        decisions = list(in_force(self.project))
        return OpenSample(self.project, self.dataset, self._table(self.dataset), decisions)

    @property
    def definition(self) -> Sample:
        return run.specification if (run := self.choices.run) else self._sample.definition

    @cached_property
    def _sales(self) -> tuple[Selection, dict[str, IntArray], Values | None]:
        """With the rows that have no price, and a run's own values."""
        if (run := self.choices.run) is None:
            sample = self._sample
            sales = sample.unadjusted if self.choices.time else sample.sales
            return sales, unpriced(sample.screening, sample.definition), None
        model = run.model
        used = run.sales("row", "sold_for", "price", "estimate", "held_out")
        screening = screen(self._table(run.dataset), run.specification)
        sales = run_selection(
            screening.transfers,
            used,
            run.results.omissions,
            model.valuation_date,
            model.basis.index,
            model.basis.trend,
        )
        source = self.choices.values
        own = run_values(sales, used, held_out=source.kind == "held") if source.run else None
        return sales, unpriced(screening, run.specification), own

    def _level(self, source: ValueSource) -> float:
        return self.project.standard.level if source.uploaded and not self.choices.market else 1

    def _population(self, source: ValueSource) -> Population | None:
        if roll := source.roll:
            if str(roll) not in self._parcels:
                book, plan = self.files.enter_context(roll.open()), roll.plan
                self._parcels[str(roll)] = roll_population(
                    str(roll), book.ledger.column, book.parcels(), plan.roles, plan.rules.buildings
                )
            column = PRIOR_VALUE if source.kind == "prior" else ROLL_VALUE
            return self._parcels[str(roll)].valued_by(column, self._level(source))
        if source.kind != "parcels" or source.dataset is None:
            return None
        return self._parcels_in(source.dataset).valued_by(source.column, self._level(source))

    def _parcels_in(self, dataset: Dataset) -> Population:
        if (key := str(dataset.pk)) not in self._parcels:
            self._parcels[key] = Population.of(str(dataset), self._table(dataset), dataset.roles)
        return self._parcels[key]

    def _matched(self, population: Population, part: str) -> Match:
        """Finding the sales among the parcels takes longer than all else in opening a study."""
        rows = cached(
            (self._records, "match", part),
            lambda: Match.of(self._sales[0], population).rows,
            lambda found: found.nbytes,
        )
        return Match(population, rows)

    @cached_property
    def _match(self) -> Match | None:
        population = self._population(self.choices.values)
        return self._matched(population, "values") if population else None

    @cached_property
    def study(self) -> Study:
        choices, (sales, listed, values) = self.choices, self._sales
        roles, time = self.dataset.roles, self.definition.time
        if match := self._match:
            values, sales = match.values(sales), match.described(sales)
            own = {role: name for role, name in asdict(roles).items() if name}
            roles = replace(match.population.roles, **own)
        sales = timing.sold_between(sales, choices.first, choices.last)
        values = values or values_in(sales, choices.values.column, self._level(choices.values))
        method = time.describe() if time else "by the model's own index" * bool(sales.index)
        if choices.time == "trend":
            sales, method = timing.by_ratio_trend(sales, values, choices.as_of), timing.RATIO_TREND
        else:
            sales = (
                timing.unadjusted(sales) if choices.time else timing.rebased(sales, choices.as_of)
            )
        pairs = pair(sales, values, listed)
        return Study(pairs, self.project.standard, choices.trim, roles, method, self._seen())

    def _seen(self) -> bool:
        """Whether the values come from a model of this very sales file."""
        source = self.choices.values
        fitted = source.roll.runs.values() if source.roll and source.kind == "roll" else ()
        return source.kind == "fit" or any(run.dataset_id == self.dataset.pk for run in fitted)

    @cached_property
    def inquiry(self) -> Inquiry:
        choices, study, match = self.choices, self.study, self._match
        sales, earlier = study.every.sales, None
        if before := choices.before:
            if (population := self._population(before)) is None:
                values = values_in(sales, before.column, self._level(before))
            else:
                found = (match and match.again(population)) or self._matched(population, "before")
                values = found.values(sales)
            earlier = Earlier(before.name, values, population)
        return Inquiry(study, choices.values.name, self.as_of, earlier, self._among_parcels())

    def _among_parcels(self) -> Match | None:
        if self._match is None and (parcels := self.parcels_file):
            return self._matched(self._parcels_in(parcels), "parcels")
        return self._match

    @cached_property
    def parts(self) -> StudyParts:
        name = self.choices.values.name
        return StudyParts(
            name,
            self.as_of,
            lambda: self.study,
            lambda: self.inquiry,
            self._among_parcels,
            self.cached,
        )

    def listing(self) -> Listing:
        def work() -> Listing:
            return Listing.of(self.study.pairs, self.study.traits.values())

        return cached((self._state, "listing"), work, lambda found: found.nbytes)

    @property
    def as_of(self) -> dt.date | None:
        source = self.choices.values
        roll = source.roll if source.kind == "roll" else None
        return self.choices.as_of or (roll.run.model.valuation_date if roll else None)

    @cached_property
    def parcels_file(self) -> Dataset | None:
        source = self.choices.values
        if source.roll or source.kind == "parcels":
            return source.roll.dataset if source.roll else source.dataset
        return confirmed(self.project.pk, Dataset.Kind.PARCELS).first()

    def columns(self) -> list[ColumnProfile]:
        """Those that the sales can be grouped by. Grouping by price or value tilts the ratios."""

        def work() -> list[ColumnProfile]:
            files = [self.dataset, *filter(None, [self.parcels_file if self._match else None])]
            known = {c.name: c for file in reversed(files) for c in file.profile.columns}
            edited = {edit.column for edit in self.definition.edits}
            table, roles = self.study.pairs.table, self.study.roles
            others = (roles.price, self.choices.values.column, *roles.id[-1:])
            found = (
                profile_column(table.column(name)) if name in edited else known.get(name)
                for name in table.names
                if name not in others and not suggests(name, "record number")
            )
            return [column for column in found if column and column.distinct > 1]

        return self.cached("columns", work)

    @cached_property
    def _records(self) -> str:
        """All that decides which sales and parcels there are, and what they are called."""
        choices, run = self.choices, self.choices.run
        sources = [source for source in (choices.values, choices.before) if source]
        files = [self.dataset, self.parcels_file, *(source.dataset for source in sources)]
        rolls = {source.roll for source in sources if source.roll}
        return repr(
            (
                [(source.key, source.name) for source in sources],
                [(each.parquet.name, str(each), each.roles_data) for each in files if each],
                run.sales_file.name if run else [d.pk for d in in_force(self.project)],
                sorted((str(roll.ledger.name), roll.revision) for roll in rolls),
                (choices.time, self.project.valuation_date),
            )
        )

    @cached_property
    def _state(self) -> str:
        """All that the results depend on."""
        chosen = {k: v for k, v in vars(self.choices).items() if k not in ("values", "before")}
        return repr((self._records, chosen, self.project.standard))

    def cached(self, about: object, work: Callable[[], T]) -> T:
        return cached((self._state, about), work)
