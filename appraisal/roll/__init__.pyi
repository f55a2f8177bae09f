from .areas import (
    NeighborhoodTotals as NeighborhoodTotals,
    ValueGrid as ValueGrid,
    build_value_grid as build_value_grid,
    total_by_neighborhood as total_by_neighborhood,
)
from .attribution import (
    CHANGE_SOURCES as CHANGE_SOURCES,
    compare_rolls as compare_rolls,
    largest_changes as largest_changes,
)
from .buildings import suggest_building_rule as suggest_building_rule
from .carry_over import ParcelsFile as ParcelsFile, carry_changes as carry_changes
from .change_file import read_changes as read_changes
from .changes import CHANGE_SCHEMA as CHANGE_SCHEMA, changes_to_record as changes_to_record
from .estimates import RollEstimator as RollEstimator
from .ledger import Ledger as Ledger, LedgerRevision as LedgerRevision, write_ledger as write_ledger
from .office_rules import (
    BUILDING_RULE_LABELS as BUILDING_RULE_LABELS,
    COVERAGE_FALLBACK_LABELS as COVERAGE_FALLBACK_LABELS,
    FALLBACK_LABELS as FALLBACK_LABELS,
    BuildingRule as BuildingRule,
    RollRules as RollRules,
    RoundingTier as RoundingTier,
)
from .override_file import (
    OverrideFile as OverrideFile,
    count_earlier_overrides as count_earlier_overrides,
    override_effects as override_effects,
    read_overrides as read_overrides,
)
from .overrides import (
    OVERRIDE_SCHEMA as OVERRIDE_SCHEMA,
    OverrideKind as OverrideKind,
    make_overrides as make_overrides,
)
from .plan import ClassPlan as ClassPlan, IdKind as IdKind, RollPlan as RollPlan
from .population import roll_population as roll_population
from .review import (
    QUEUE_SORT_KEYS as QUEUE_SORT_KEYS,
    QueueFilter as QueueFilter,
    filter_queue as filter_queue,
    queue_download as queue_download,
    queue_page as queue_page,
    sort_queue as sort_queue,
)
from .schema import (
    NEIGHBORHOOD as NEIGHBORHOOD,
    NO_CLASS as NO_CLASS,
    Concern as Concern,
    EntryTag as EntryTag,
    LedgerEntry as LedgerEntry,
)
from .totals import (
    MAX_DISTRICTS as MAX_DISTRICTS,
    ClassMove as ClassMove,
    find_large_moves as find_large_moves,
    ledger_totals as ledger_totals,
    revise_totals as revise_totals,
    suggest_district as suggest_district,
)
from .valuation import (
    PAST_LAST_ROW as PAST_LAST_ROW,
    OpenRoll as OpenRoll,
    compute_ledger as compute_ledger,
    roll_subtasks as roll_subtasks,
)
from .verification import compute_seal as compute_seal, verify_roll as verify_roll
