from appraisal.ratios.definitions import RATIO_STATISTICS as MEASURES  # noqa: F401  # BRIDGE
from appraisal.ratios.standard import RatioStandard as Standard  # noqa: F401  # BRIDGE
from appraisal.ratios.standard import describe_range as range_in_words  # noqa: F401  # BRIDGE
from appraisal.ratios.standard import guess_property_class as likely_class  # noqa: F401  # BRIDGE
from appraisal.ratios.verdicts import FAILS as FAILS  # noqa: F401  # BRIDGE
from appraisal.ratios.verdicts import MEETS as MEETS  # noqa: F401  # BRIDGE
from appraisal.ratios.verdicts import check_point_estimates as standings  # noqa: F401  # BRIDGE
from appraisal.ratios.verdicts import overall_verdict as overall_verdict  # noqa: F401  # BRIDGE
from appraisal.ratios.verdicts import statistic_verdict as verdict  # noqa: F401  # BRIDGE
__all__ = ["MEASURES", "Standard", "likely_class", "range_in_words", "standings", "verdict"]  # BRIDGE
