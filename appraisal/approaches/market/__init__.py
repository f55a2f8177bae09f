"""The market model: a generalized additive model of log price, with Gaussian process residuals.

    ln(price) = constant + Σ f(variable) + Σ f(variable, variable) + f(place) + shared + noise

Each f is a table of effects, and an effect is the log of a factor. `shared` is the part of the
residual that nearby, similar sales have in common. Two variables are sums of earlier effects, so
their tables are fitted in later stages: the price level (of location) and the subtotal (of the
characteristics). `model` adds the effects to the kriging prediction of `shared` to value a parcel.

    stage                                       modules
    choose the sales and the variables          sales, feature_screening, features, scales
    give each table a basis and a prior         variables, priors, location, spatial_terms
    choose the two-way tables                   key_features, interactions
    fit the tables by penalized least squares   fitting, posterior, constraints, effects
    fit the residuals' covariance and noise     covariance, residual_model
    correct vertical equity                     equity
    cross-validate and report                   calibration, prediction_intervals, notes
    value a parcel                              model, tables, comparables
    show, change and load the tables            display_tables, controls, file_checks

Constants with no stated derivation are tuning values, chosen by cross-validation in five counties.
"""
