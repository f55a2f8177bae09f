"""Judge whether a model is good enough to value a class."""

from dataclasses import dataclass

import numpy as np

from appraisal import formatting
from appraisal.approaches.cross_validation import value_at_sale_date
from appraisal.approaches.protocol import Calibration
from appraisal.arrays import BoolArray, FloatArray
from appraisal.automatic.trend_factor import read_prior_values
from appraisal.dictionary.class_words import PropertyKind
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning, Unit, conversion_factor
from appraisal.ratios.pairs import sales_at
from appraisal.ratios.sources import StudySales
from appraisal.ratios.standard import RatioStandard, guess_property_class
from appraisal.ratios.statistics import coefficient_of_dispersion
from appraisal.sales.selection import SelectedSales
from appraisal.tables.table import Table

_MAX_COD = 35  # above this, or twice the top of the IAAO range, no model is used
_LEVEL_RANGE = (0.85, 1.15)  # wider than the IAAO's, since a pooled class may have few sales
_NEAR_LIMIT, _DOUBTFUL = 1.25, 1.5  # times the top of the IAAO range
# The share of the model's COD that prior values must be under: near that limit, and beyond.
_FAR_BETTER, _CLEARLY_BETTER = 0.55, 0.9
_CHASED_COD = 4  # prior values that are this close to the prices were set from them
_MIN_SALES_COMPARED = 8
_REACH = 1.5  # times the largest sale, and a share of the smallest
_MAX_SHARE_BEYOND = 0.3  # of a class's parcels


@dataclass(frozen=True)
class HeldOutAccuracy:
    """How a model did on one class's held-out sales. A figure that cannot be had is NaN."""

    sales: int
    median: float
    cod: float
    untrimmed_cod: float  # with the sales that outlier rules left out
    # These are of the sales that have a prior value: trimmed, and then untrimmed.
    compared_cods: tuple[float, float]
    prior_cods: tuple[float, float]

    def prior_values_are_better(self, share: float) -> bool:
        """Return whether the prior values' COD is under this share of the model's.

        Trimming by the ratio to the prior value flatters it, so it must win untrimmed too.
        """
        (model, untrimmed_model), (prior, untrimmed_prior) = self.compared_cods, self.prior_cods
        return _CHASED_COD < prior < share * model and untrimmed_prior < untrimmed_model

    def describe(self) -> str:
        text = f"The model's COD is {self.cod:.1f} on {self.sales:,} held-out sales"
        if self.untrimmed_cod != self.cod:
            text += f", or {self.untrimmed_cod:.1f} untrimmed"
        prior, untrimmed_prior = self.prior_cods
        if not np.isnan(prior):
            text += f". That of the prior values is {prior:.1f}"
            text += f", or {untrimmed_prior:.1f} untrimmed" if untrimmed_prior != prior else ""
        return f"{text}."


def held_out_sales(table: Table, calibration: Calibration) -> StudySales:
    """Return a calibration's sales and screened outliers, with their held-out values."""
    model, rows = calibration.model, calibration.sales
    sales = StudySales.from_run(
        table,
        model.specification,
        rows,
        calibration.results.omissions,
        model.valuation_date,
        model.basis.time_index,
        model.basis.fitted_time_index,
    )
    return sales.with_model_values(rows, True, lambda others: value_at_sale_date(model, others))


def measure_accuracy(held_out: StudySales, in_class: BoolArray) -> HeldOutAccuracy:
    """Measure the model and the prior values on the same sales. `in_class` is over the file."""
    used = held_out.selection
    sales = sales_at(used, np.r_[used.positions, held_out.screened_outliers()])
    values = np.full(len(sales), np.nan)
    if held_out.model_values:
        values = held_out.model_values.amounts[sales.positions]
    priors = read_prior_values(sales.table, sales.dictionary)
    if priors is None:
        priors = np.full(len(sales), np.nan)
    elif used.time_index:  # back to the date of each sale, as the held-out values are
        priors = priors / used.time_index.lookup(sales.days, sales.table)
    untrimmed = in_class[sales.positions] & (values > 0)
    trimmed = untrimmed & np.isin(sales.positions, used.positions)
    has_prior = priors > 0
    if np.count_nonzero(trimmed & has_prior) < max(_MIN_SALES_COMPARED, trimmed.sum() / 2):
        has_prior[:] = False

    def cod(amounts: FloatArray, rows: BoolArray) -> float:
        if not rows.any():
            return np.nan
        return coefficient_of_dispersion(amounts[rows], sales.sale_price[rows])

    ratios = values[trimmed] / sales.sale_price[trimmed]
    return HeldOutAccuracy(
        sales=len(ratios),
        median=float(np.median(ratios)) if len(ratios) else np.nan,
        cod=cod(values, trimmed),
        untrimmed_cod=cod(values, untrimmed),
        compared_cods=(cod(values, trimmed & has_prior), cod(values, untrimmed & has_prior)),
        prior_cods=(cod(priors, trimmed & has_prior), cod(priors, untrimmed & has_prior)),
    )


def class_standard(name: str, kind: PropertyKind) -> RatioStandard:
    return RatioStandard(property_class=guess_property_class(name, kind))


def accuracy_objection(accuracy: HeldOutAccuracy, standard: RatioStandard) -> str:
    """Return why a model is too poor to use, or "" if it is not.

    Raw sales include some that are not at market, so a COD somewhat above the IAAO range passes,
    unless the prior values do clearly better. They were often set from these very sales.
    """
    limit = _cod_limit(standard)
    if not accuracy.sales:
        return "The model could value none of its sales."
    if accuracy.cod > min(2 * limit, _MAX_COD):
        return f"Its model is far outside the IAAO's limit of {limit:g} for the COD."
    if not _LEVEL_RANGE[0] <= accuracy.median <= _LEVEL_RANGE[1]:
        return f"Its model has a median ratio of {accuracy.median:.2f}."
    share = _CLEARLY_BETTER if accuracy.cod > _NEAR_LIMIT * limit else _FAR_BETTER
    if accuracy.cod > limit and accuracy.prior_values_are_better(share):
        return (
            f"Its model is outside the IAAO's limit of {limit:g} for the COD, and its prior "
            "values are closer to the sales."
        )
    return ""


def is_doubtful(cod: float, standard: RatioStandard) -> bool:
    """Return whether values that are the best to be had are still too loose to go unreviewed."""
    return cod > _DOUBTFUL * _cod_limit(standard)


def _cod_limit(standard: RatioStandard) -> float:
    return (standard.range_for("cod") or (0, _MAX_COD))[1]


def representation_objection(
    sales: SelectedSales, parcels: Table, dictionary: DataDictionary, is_of_homes: bool
) -> str:
    """Return why a class's sales do not represent its parcels, or "" if they do.

    Too many parcels must not be far beyond the sales in size. Other property than homes varies so
    much that its lots and prior values are compared too, and parcels are also weighted by value.
    """
    priors = read_prior_values(parcels, dictionary)
    measures = {}
    for meaning in (Meaning.LIVING_AREA, *(() if is_of_homes else (Meaning.LOT_SIZE,))):
        in_sales, in_parcels = sales.dictionary.find(meaning), dictionary.find(meaning)
        if in_sales and in_parcels:
            units = sales.dictionary[in_sales].unit, dictionary[in_parcels].unit
            factor = conversion_factor(units[0] or Unit.NONE, units[1] or Unit.NONE) or 1
            sold = factor * sales.table.column(in_sales).values
            measures[str(meaning)] = sold, parcels.column(in_parcels).values
    sold_priors = read_prior_values(sales.table, sales.dictionary)
    if not is_of_homes and priors is not None and sold_priors is not None:
        measures["prior value"] = sold_priors, priors
    is_beyond = np.zeros(len(parcels), bool)
    for sold, amounts in measures.values():
        if np.any(sold > 0):
            low, high = np.quantile(sold[sold > 0], [0.02, 0.98])
            is_beyond |= (amounts > high * _REACH) | ((amounts > 0) & (amounts < low / _REACH))
    shares = {"parcels": is_beyond.mean()}
    if not is_of_homes and priors is not None and np.any(priors > 0):
        shares["prior value"] = np.nansum(priors[is_beyond]) / np.nansum(priors)
    for of_what, share in shares.items():
        if share > _MAX_SHARE_BEYOND:
            return (
                f"Its sales do not represent it. Parcels far outside their range in "
                f"{formatting.comma_list(list(measures))} are {share:.0%} of its {of_what}."
            )
    return ""
