from .approach_choice import (
    ClassChoice as ClassChoice,
    choice_decisions as choice_decisions,
    choose_approaches as choose_approaches,
)
from .class_sales import (
    EarlierScreens as EarlierScreens,
    Jurisdiction as Jurisdiction,
    choose_classes as choose_classes,
    class_decisions as class_decisions,
)
from .decisions import AutomaticDecision as AutomaticDecision, DecisionTopic as DecisionTopic
from .draft_roll import (
    DraftRoll as DraftRoll,
    rules_decision as rules_decision,
    value_jurisdiction as value_jurisdiction,
)
from .files import (
    DescribedFile as DescribedFile,
    choose_join as choose_join,
    describe_file as describe_file,
    describe_join as describe_join,
    dictionary_decisions as dictionary_decisions,
)
from .outputs import (
    ClassSummary as ClassSummary,
    roll_summary as roll_summary,
    write_outputs as write_outputs,
)
from .screening import (
    default_sample as default_sample,
    latest_sale_date as latest_sale_date,
    screen_decisions as screen_decisions,
    unscreened_sample as unscreened_sample,
    valuation_date_decision as valuation_date_decision,
    with_shared_screens as with_shared_screens,
)
from .trend_factor import TrendFactor as TrendFactor, measure_trend_factor as measure_trend_factor
