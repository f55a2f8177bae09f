"""Loads a project's stored data for a ratio study. The study itself is never stored."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property, partial

from appraisal.approaches import value_at_sale_date
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.ratios import (
    PRIOR_VALUE,
    ROLL_VALUE,
    ParcelPopulation,
    StudyContext,
    StudyOptions,
    StudySales,
    ValueSet,
)
from appraisal.reports import StudyContent
from appraisal.roll import roll_population
from appraisal.sales import SampleDefinition, SelectedSales
from appraisal.tables import ColumnProfile
from models_app.core.models.project import Project
from models_app.core.models.property_class import first_class
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.services.decisions import active_decisions
from models_app.modeling.models import Run
from models_app.rolls.models.roll import Roll
from models_app.samples.services import ProjectSample, class_sample
from models_app.studies.services.value_sources import ValueSource, held_out_source


@dataclass(frozen=True, kw_only=True)
class StudyChoices:
    """Which stored values and sales to study, and how."""

    values: ValueSource
    earlier: ValueSource | None
    use_current_sample: bool  # for a roll, instead of the sales that its model used
    uploads_at_market: bool  # uploaded values are full market values, whatever the legal level
    options: StudyOptions


class ProjectStudy:
    """A study of a project's data. Each file is opened when first needed, and `files` closes it."""

    def __init__(self, project: Project, choices: StudyChoices, files: ExitStack) -> None:
        self.project, self.choices, self._files = project, choices, files
        self._run = choices.values.sales_run(choices.use_current_sample)
        self._open_table = cache(lambda dataset: files.enter_context(dataset.table()))
        self._open_parcels = cache(self._load_parcels)

    @cached_property
    def sales_file(self) -> Dataset:
        current = confirmed_datasets(self.project.pk, Dataset.Kind.SALES)
        dataset = self._run.dataset if self._run else current.first()
        if dataset is None:
            raise AppraisalError("A ratio study needs sales. Upload them under Data.")
        return dataset

    @cached_property
    def parcels_file(self) -> Dataset | None:
        current = confirmed_datasets(self.project.pk, Dataset.Kind.PARCELS)
        return self.choices.values.parcels_file or current.first()

    @property
    def uses_run_sales(self) -> bool:
        return self._run is not None

    @property
    def sample(self) -> SampleDefinition:
        return self._run.specification if self._run else self._current_sample.definition

    @cached_property
    def content(self) -> StudyContent:
        choices, parcels = self.choices, self.parcels_file
        context = StudyContext(
            load_sales=self._load_sales,
            values=self._value_set(choices.values),
            earlier=self._value_set(choices.earlier) if choices.earlier else None,
            load_parcels=partial(self._open_parcels, parcels) if parcels else None,
            dictionary=self.sales_file.dictionary,
            standard=self.project.standard,
            options=choices.options,
            data_key=self._data_key(),
        )
        return StudyContent(context)

    def groupable_columns(self) -> list[ColumnProfile]:
        files = filter(None, [self.choices.values.parcels_file, self.sales_file])
        profiles = (column for file in files for column in file.profile.columns)
        return self.content.context.groupable_columns(profiles)

    @cached_property
    def _current_sample(self) -> ProjectSample:
        table = self._open_table(self.sales_file)
        return class_sample(first_class(self.project), self.sales_file, table)

    def _load_sales(self) -> StudySales:
        run, source = self._run, self.choices.values
        if run is None:
            sample = self._current_sample
            is_adjusted = self.choices.options.time == "sample"
            selection = sample.sales if is_adjusted else sample.unadjusted_sales
            return StudySales(selection, sample.definition, sample.screening)
        rows = run.sales("row", "sold_for", "price", "estimate", "held_out")
        table, omissions, model = self._open_table(run.dataset), run.results.omissions, run.model
        date, basis = model.valuation_date, model.basis
        index, trend = basis.time_index, basis.fitted_time_index
        sales = StudySales.from_run(table, run.specification, rows, omissions, date, index, trend)
        if not source.run:
            return sales

        def value_outliers(outliers: SelectedSales) -> FloatArray:
            return run.cached("outlier values", lambda: value_at_sale_date(model, outliers))

        return sales.with_model_values(rows, source.kind == "held", value_outliers)

    def _load_parcels(self, owner: Roll | Dataset) -> ParcelPopulation:
        if isinstance(owner, Dataset):
            table = self._open_table(owner)
            file, parcels = owner, ParcelPopulation.from_table(str(owner), table, owner.dictionary)
        else:
            parcels = roll_population(str(owner), self._files.enter_context(owner.open()))
            file, parcels = owner.dataset, parcels.with_dictionary(owner.dictionary)
        # A row number is not the same parcel in two files.
        is_matchable = parcels.roles.id or file == self.sales_file
        return parcels if is_matchable else parcels.with_distinct_row_ids()

    def _value_set(self, source: ValueSource) -> ValueSet:
        at_legal_level = source.is_uploaded and not self.choices.uploads_at_market
        owner = source.roll or source.parcels_file
        roll = source.roll if source.kind == "roll" else None
        fitted_to_sales = any(run.dataset_id == self.sales_file.pk for run in source.runs)
        return ValueSet(
            source.name,
            column={"roll": ROLL_VALUE, "prior": PRIOR_VALUE}.get(source.kind, source.column),
            level=self.project.standard.level if at_legal_level else 1,
            load_parcels=partial(self._open_parcels, owner) if owner else None,
            as_of=roll.run.model.valuation_date if roll else None,
            in_sample=fitted_to_sales and source.kind != "held",
        )

    def _data_key(self) -> str:
        """Return all that decides which sales, parcels and values there are, and their names."""
        choices, run = self.choices, self._run
        sources = [source for source in (choices.values, choices.earlier) if source]
        files = [self.sales_file, self.parcels_file, *(source.dataset for source in sources)]
        rolls = [source.roll for source in sources if source.roll]
        key = (
            [(source.key, source.name) for source in sources],
            [(file.parquet.name, str(file), file.description_key) for file in files if file],
            run.sales_file.name if run else [d.pk for d in active_decisions(self.project)],
            [(roll.ledger.name, roll.revision) for roll in rolls],
            (choices.options.time, choices.uploads_at_market, self.project.valuation_date),
        )
        return repr(key)


def untrimmed_held_out_cod(run: Run) -> tuple[float, int] | None:
    """Return a run's held-out COD with its screened outliers put back, and how many those are."""

    def compute() -> tuple[float, int] | None:
        choices = StudyChoices(
            values=held_out_source(run),
            earlier=None,
            use_current_sample=False,
            uploads_at_market=False,
            options=StudyOptions(),
        )
        with ExitStack() as files:
            study = ProjectStudy(run.project, choices, files).content.context.study
            untrimmed = study.without_trimming or study
            added = len(untrimmed.pairs) - len(study.pairs)
            return (untrimmed.cod, added) if added else None

    return run.cached("untrimmed COD", compute)
