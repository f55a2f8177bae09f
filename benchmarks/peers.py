"""What a programmer would write without this product."""

import sys
import warnings

KING = (
    "price ~ sqft_living:C(grade) + I(sqft_lot ** 0.75) + yr_built + C(zipcode) + bathrooms"
    " + waterfront + C(view) + C(condition)"
)


def fit_king(sales):
    import statsmodels.formula.api as smf

    result = smf.ols(KING, sales).fit()
    result.summary()
    return result


def king_vifs(sales):
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    x = fit_king(sales).model.exog
    return [variance_inflation_factor(x, column) for column in range(1, x.shape[1])]


def cross_validate_king(sales):
    import statsmodels.api as sm

    model = fit_king(sales).model
    folds = (sales.index % 5).to_numpy()
    with warnings.catch_warnings(action="ignore"):  # a fold lacks a rare grade
        fits = [sm.OLS(model.endog[folds != k], model.exog[folds != k]).fit() for k in range(5)]
    return [fit.predict(model.exog[folds == k]) for k, fit in enumerate(fits)]


def fit(sales, model):
    import pandas as pd

    fit_king(pd.read_csv(sales)).save(model)


def value(model, parcels, out):
    import pandas as pd
    import statsmodels.api as sm

    frame = pd.read_csv(parcels, dtype={"id": str})
    prediction = sm.load(model).get_prediction(frame).summary_frame(alpha=0.1)
    values = prediction[["mean", "obs_ci_lower", "obs_ci_upper"]].round().astype("int64")
    values.assign(id=frame["id"]).to_csv(out, index=False)


def roll(sales, parcels, out):
    """Values, ranges, rounding and a land split; no review ranking, and no reasons."""
    import pandas as pd
    import statsmodels.formula.api as smf

    sold = pd.read_csv(sales).query("validity == 'Valid'")
    terms = "living_area:C(quality) + I(lot_area ** 0.75) + year_built + garage_spaces + baths"
    model = smf.ols(f"sale_price ~ {terms} + pool + neighborhood", sold).fit()
    frame = pd.read_csv(parcels, dtype={"parcel_id": str}).dropna()
    frame = frame[frame.neighborhood.isin(sold.neighborhood)]
    prediction = model.get_prediction(frame).summary_frame(alpha=0.1).set_axis(frame.index)
    value = prediction["mean"].round(-2).astype("int64")
    land = (value / 4).round(-2).astype("int64")
    frame.assign(value=value, land=land, building=value - land).join(prediction).to_parquet(out)


def _values(path):
    import pandas as pd

    return pd.read_parquet(path, columns=["parcel_id", "value", "land", "building"])


def export(path, out):
    _values(path).to_csv(out, index=False)


def fixed(path, out):
    import numpy as np

    np.savetxt(out, _values(path), "%10s%010d%010d%010d")


def read(path):
    import pandas as pd

    pd.read_csv(path)


def inspect(path):
    import pandas as pd

    frame = pd.read_csv(path)
    print(frame.dtypes, frame.isna().sum(), frame.nunique())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
