"""The market model: a generalized additive model of log price, with Gaussian process residuals.

    ln(price) = constant + Σ f(variable) + Σ f(variable, variable) + f(place) + shared + noise

Each f is a table of effects, and an effect is the log of a factor. `shared` is the part of the
residual that nearby, similar sales have in common. A parcel's value is its tables' effects plus the
kriging prediction of `shared` from comparable sales. `fitting` runs the stages:

    stage                                       modules
    choose the sales and the variables          sales, feature_screening, features, scales
    give each table a basis and a prior         variables, priors, location, spatial_terms
    choose the two-way tables                   key_features, interactions
    fit the tables by penalized least squares   posterior, constraints, effects
    fit the residuals' covariance and noise     covariance, residual_model
    correct vertical equity                     equity
    cross-validate and report                   calibration, prediction_intervals, notes
    value a parcel                              model, tables, comparables
    show and change the tables                  display_tables, controls

Constants with no stated derivation are tuning values, chosen by cross-validation in five counties.
"""
