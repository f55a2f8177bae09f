"""Loads a project's stored data for the ratio study of one class. The study is never stored."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from appraisal.approaches import value_at_sale_date
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.ratios import (
    PRIOR_VALUE,
    ROLL_VALUE,
    ClassResult,
    ParcelPopulation,
    StudyContext,
    StudyOptions,
    StudySales,
    ValueSet,
)
from appraisal.reports import StudyContent
from appraisal.sales import SampleDefinition, SelectedSales, adjust_for_time, select_screened
from appraisal.tables import ColumnProfile, date_to_day
from appraisal.valuation import FittedTrend, fits_own_trend, measure_fitted_trend
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.services.decisions import class_decisions
from models_app.modeling.models import Run
from models_app.rolls.models.roll import Roll
from models_app.samples.services import ProjectSample, class_sample
from models_app.studies.services.study_classes import StudyClass, whole_run
from models_app.studies.services.study_files import StudyFiles, rows_in_class
from models_app.studies.services.value_sources import ValueSource, held_out_source


@dataclass(frozen=True, kw_only=True)
class StudyChoices:
    """Which stored values and sales to study, and how."""

    values: ValueSource
    earlier: ValueSource | None = None
    use_current_sample: bool = False  # for a roll, instead of the sales that its models used
    uploads_at_market: bool = False  # uploaded values are market values, whatever the legal level
    options: StudyOptions = field(default_factory=StudyOptions)
    sales_file: Dataset | None = None  # for the current sample, in place of the project's own


class ProjectStudy:
    """The study of one class, on that class's own sales and time adjustment."""

    def __init__(self, study_class: StudyClass, choices: StudyChoices, files: StudyFiles) -> None:
        self.study_class, self.choices, self.files = study_class, choices, files
        self.project = study_class.property_class.project
        self._run = None if choices.use_current_sample else study_class.run
        self._open_parcels = cache(self._load_parcels)

    @cached_property
    def sales_file(self) -> Dataset:
        current = confirmed_datasets(self.project.pk, Dataset.Kind.SALES)
        dataset = self._run.dataset if self._run else self.choices.sales_file or current.first()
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
            standard=self.study_class.standard,
            options=choices.options,
            data_key=self._data_key(),
        )
        return StudyContent(context)

    @cached_property
    def result(self) -> ClassResult:
        """Its main figures and its verdict, or why it has none."""
        try:
            context = self.content.context
        except AppraisalError as error:
            return ClassResult(self.study_class.standard, problem=str(error))
        return context.cached("class result", lambda: ClassResult.from_context(context))

    def groupable_columns(self) -> list[ColumnProfile]:
        files = filter(None, [self.choices.values.parcels_file, self.sales_file])
        profiles = (column for file in files for column in file.profile.columns)
        return self.content.context.groupable_columns(profiles)

    @cached_property
    def _current_sample(self) -> ProjectSample:
        """For a pooled class it is the whole pool's, from which the time trend is estimated."""
        modeled_in = self.study_class.property_class.modeled_in
        return class_sample(modeled_in, self.sales_file, self.files.table(self.sales_file))

    def _load_sales(self) -> StudySales:
        source, study_class = self.choices.values, self.study_class
        sales = self._run_sales(self._run) if self._run else self._sample_sales()
        if source.roll and study_class.run and self.choices.options.time == "sample":
            sales = self._with_model_trend(sales, study_class.run)
        if study_class.shares_sample:
            in_class = rows_in_class(sales.screening.transfers, study_class.property_class)
            sales = sales.of_class(study_class.name, in_class)
        return sales

    def _with_model_trend(self, sales: StudySales, run: Run) -> StudySales:
        """Bring prices to the date of a roll's values as its model does, unless the sample does."""
        if not self._run and sales.sample.time:
            return sales
        model = run.model
        if not fits_own_trend(model):
            index = None if self._run else model.basis.time_index
            return sales.with_model_index(index) if index else sales

        def measure() -> FittedTrend:
            own_sales = sales if self._run else self._run_sales(run)
            return measure_fitted_trend(model, own_sales.selection)

        trend = run.cached("fitted trend", measure)
        return sales.with_model_index(trend.index, trend.factors if self._run else None)

    def _sample_sales(self) -> StudySales:
        """Return the class's current sample, with its prices as of a roll's own date."""
        study_class, sample = self.study_class, self._current_sample
        if study_class.is_typed and not (study_class.run or sample.property_class.is_only_class):
            raise AppraisalError(f"The project no longer has the class {study_class.name}.")
        time = sample.definition.time if self.choices.options.time == "sample" else None
        as_of = study_class.as_of
        if as_of in (None, sample.definition.valuation_date):
            selection = sample.sales if time else sample.unadjusted_sales
            return StudySales(selection, sample.definition, sample.screening)
        definition = replace(sample.definition, valuation_date=as_of)
        unadjusted = select_screened(sample.screening, definition)
        index = sample.cached((time, as_of), lambda: adjust_for_time(unadjusted, time).time_index)
        return StudySales(adjust_for_time(unadjusted, time, index), definition, sample.screening)

    def _run_sales(self, run: Run) -> StudySales:
        source = self.choices.values
        rows = run.sales("row", "sold_for", "price", "estimate", "held_out")
        table, omissions, model = self.files.table(run.dataset), run.results.omissions, run.model
        date, basis = model.valuation_date, model.basis
        index, trend = basis.time_index, basis.fitted_time_index
        sales = StudySales.from_run(table, run.specification, rows, omissions, date, index, trend)
        if not source.run:
            return sales

        def value_outliers(outliers: SelectedSales) -> FloatArray:
            return run.cached("outlier values", lambda: value_at_sale_date(model, outliers))

        return sales.with_model_values(rows, source.kind == "held", value_outliers)

    def _load_parcels(self, owner: Roll | Dataset) -> ParcelPopulation:
        """Return the class's parcels. Earlier values from elsewhere are only looked up by id."""
        roll, member = self.choices.values.roll, self.study_class.property_class
        if roll and owner == roll and self.study_class.position is not None:
            parcels = self.files.roll_class(roll, self.study_class.position)
        elif (
            not roll
            and self.parcels_file
            and owner == self.parcels_file
            and not member.is_only_class
        ):
            parcels = self.files.file_class(self.parcels_file, member, self._current_sample)
        else:
            parcels = self.files.parcels(owner)
        # A row number is not the same parcel in two files.
        file = owner.dataset if isinstance(owner, Roll) else owner
        is_matchable = parcels.roles.id or file == self.sales_file
        return parcels if is_matchable else parcels.with_distinct_row_ids()

    def _value_set(self, source: ValueSource) -> ValueSet:
        at_legal_level = source.is_uploaded and not self.choices.uploads_at_market
        owner = source.roll or source.parcels_file
        values = ValueSet(
            source.name,
            column={"roll": ROLL_VALUE, "prior": PRIOR_VALUE}.get(source.kind, source.column),
            level=self.study_class.standard.level if at_legal_level else 1,
            load_parcels=partial(self._open_parcels, owner) if owner else None,
            as_of=self.study_class.as_of if source.kind == "roll" else None,
        )
        run = self.study_class.run
        if source is not self.choices.values or source.kind not in ("roll", "fit"):
            return values
        if run is None:
            return replace(values, needs_time_adjustment=True)
        if self._run:
            return replace(values, in_sample=True)
        last_day = run.cached("last sale", lambda: _last_sale_day(run))
        in_sample = last_day is None and run.dataset_id == self.sales_file.pk
        return replace(values, in_sample=in_sample, fitted_through=last_day)

    def _data_key(self) -> str:
        """Return all that decides which sales, parcels and values there are, and their names."""
        choices, run, study_class = self.choices, self._run, self.study_class
        member = study_class.property_class
        sources = [source for source in (choices.values, choices.earlier) if source]
        files = [self.sales_file, self.parcels_file, *(source.dataset for source in sources)]
        rolls = [source.roll for source in sources if source.roll]
        key = (
            [(source.key, source.name) for source in sources],
            [(file.parquet.name, str(file), file.description_key) for file in files if file],
            (run and run.sales_file.name, [decision.pk for decision in class_decisions(member)]),
            [(roll.ledger.name, roll.revision) for roll in rolls],
            (choices.options.time, choices.uploads_at_market, self.project.valuation_date),
            (member.pk, study_class.position, study_class.shares_sample),
            [other.definition for other in member.project_classes],
        )
        return repr(key)


def _last_sale_day(run: Run) -> float | None:
    dates = run.sales("date")["date"].dropna()
    return date_to_day(dates.max().date()) if len(dates) else None


def untrimmed_held_out_cod(run: Run) -> tuple[float, int] | None:
    """Return a run's held-out COD with its screened outliers put back, and how many those are."""

    def compute() -> tuple[float, int] | None:
        choices = StudyChoices(values=held_out_source(run))
        with StudyFiles() as files:
            study = ProjectStudy(whole_run(run), choices, files).content.context.study
            untrimmed = study.without_trimming or study
            added = len(untrimmed.pairs) - len(study.pairs)
            return (untrimmed.cod, added) if added else None

    return run.cached("untrimmed COD", compute)
