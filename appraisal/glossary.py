"""What each statistic means, in a sentence."""

from collections.abc import Collection
from typing import NamedTuple

from appraisal.ratios.definitions import RATIO_STATISTICS


class Definition(NamedTuple):
    name: str
    meaning: str


_MODEL_STATISTICS = {
    "multiple_r": ("R", "The correlation between the prices and the model's estimates of them."),
    "r2": ("R²", "The share of the differences in price that the model explains, from 0 to 1."),
    "adj_r2": ("Adjusted R²", "R² less a penalty for each predictor. A useless term lowers it."),
    "r2_change": ("R² change", "How much more of the differences the added terms explain."),
    "gain": ("Gain", "The rise in adjusted R² from the model before."),
    "see": ("SEE", "The standard error of the estimate: the size of a typical residual."),
    "model_cov": ("COV", "The SEE in percent of the mean price."),
    "predictors": ("Predictors", "The number of rates that the model finds, besides its constant."),
    "durbin_watson": ("Durbin-Watson", "Near 2 when successive residuals are uncorrelated."),
    "squares": ("Sum of squares", "The variation in price, split into explained and left over."),
    "df": ("df", "Degrees of freedom: the rates tested, or the sales to spare after fitting."),
    "mean_square": ("Mean square", "The sum of squares divided by its degrees of freedom."),
    "f": ("F", "How many times more the terms explain than chance would."),
    "f_change": ("F change", "F for the added or removed terms alone."),
    "p": ("p", "How often chance alone would give so strong a result; under .05 is significant."),
    "chow": ("Chow's test", "Whether the groups' own rates fit better than chance would allow."),
    "b": ("B", "What one more unit of the term adds, with the other terms held the same."),
    "se": ("Std. error", "How far the rate would typically move with another set of sales."),
    "beta": ("Beta", "B in standard deviations, so that terms in unlike units can be compared."),
    "beta_in": ("Beta in", "The beta that the term would have if it were added."),
    "t": ("t", "The rate divided by its standard error; beyond ±2 it is unlikely to be chance."),
    "limits": ("95% lower and upper", "The rates between which the true one very likely lies."),
    "partial_r": ("Partial r", "The term's correlation with price, allowing for the other terms."),
    "part_r": ("Part r", "Squared, it is the R² that would be lost without the term."),
    "tolerance": ("Tolerance", "The share of the term that the other terms cannot predict."),
    "vif": ("VIF", "1 ÷ tolerance; above 10, the term overlaps heavily with others."),
    "held_out": ("Held out", "Measured on sales that the model did not see: the fairer test."),
    "in_sample": ("In-sample", "Measured on the sales that the model was fitted to."),
    "unvalued": ("Unvalued", "Held-out sales it could not value, such as a level's only sale."),
    "rmse": ("RMSE", "The root mean squared error. Expensive properties weigh heavily in it."),
    "standardised": ("Standardized residual", "The sale's residual, in standard errors."),
    "leverage": ("Leverage", "How unusual the sale's characteristics are, from 0 to 1."),
    "cooks": ("Cook's distance", "How far the rates would move if the sale were left out."),
    "breusch_pagan": ("Breusch-Pagan", "Tests whether the residuals vary in size with the terms."),
    "moran": ("Moran's I", "Above 0 when residuals cluster by location."),
    "z": ("z", "The figure's distance from chance, in standard errors; beyond 2 is significant."),
    "range": ("90% range", "Nine in ten prices are expected to fall within it."),
    "risk": ("Risk", "From 0 to 100, how much the value needs an appraiser's look."),
}
_COLUMN_STATISTICS = {
    "r": ("r", "How closely two columns follow a straight line, from −1 through 0 to 1."),
    "sd": ("Std. dev.", "The typical distance from the mean."),
    "middle": ("Median", "Half of the sales are below it, and half above."),
    "quartiles": ("Quartiles", "A quarter are below the 1st, and a quarter above the 3rd."),
    "gap": ("Gap", "The most by which the sales' shares differ from the parcels'."),
    "uncovered": ("No like sale", "Beyond the sales' range, or at a level with no sales."),
}
GLOSSARY = {
    key: Definition(*entry) for key, entry in (_MODEL_STATISTICS | _COLUMN_STATISTICS).items()
} | {key: Definition(measure.name, measure.meaning) for key, measure in RATIO_STATISTICS.items()}


def model_terms(labels: Collection[str]) -> list[Definition]:
    """Return the definitions of the model statistics among a table's labels."""
    return [GLOSSARY[key] for key, (name, _) in _MODEL_STATISTICS.items() if name in labels]
