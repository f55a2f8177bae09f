from .trend_factor import TrendFactor as TrendFactor, measure_trend_factor as measure_trend_factor
