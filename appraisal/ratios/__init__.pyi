from .class_results import ClassResult as ClassResult
from .context import StudyContext as StudyContext, StudyOptions as StudyOptions
from .definitions import RANGE_NAMES as RANGE_NAMES
from .description import describe_study_sample as describe_study_sample
from .estimates import estimate_ratios as estimate_ratios
from .listing import SalesListing as SalesListing
from .population import ParcelPopulation as ParcelPopulation
from .sources import (
    PRIOR_VALUE as PRIOR_VALUE,
    ROLL_VALUE as ROLL_VALUE,
    StudySales as StudySales,
    ValueSet as ValueSet,
)
from .standard import (
    PROPERTY_CLASSES as PROPERTY_CLASSES,
    RatioStandard as RatioStandard,
    describe_range as describe_range,
    guess_property_class as guess_property_class,
)
from .statistics import coefficient_of_dispersion as coefficient_of_dispersion
from .study import RatioStudy as RatioStudy
from .trimming import OutlierTrim as OutlierTrim
from .verdicts import (
    FAILS as FAILS,
    MEETS as MEETS,
    check_intervals as check_intervals,
    check_point_estimates as check_point_estimates,
    overall_verdict as overall_verdict,
)
