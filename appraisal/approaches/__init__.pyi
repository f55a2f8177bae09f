from .characteristics import (
    CandidateColumn as CandidateColumn,
    candidate_columns as candidate_columns,
)
from .cross_validation import (
    accuracy_warnings as accuracy_warnings,
    value_at_sale_date as value_at_sale_date,
)
from .forms import (
    FORMS as FORMS,
    FunctionalForm as FunctionalForm,
    calibrate as calibrate,
    get_functional_form as get_functional_form,
    make_calibrator as make_calibrator,
)
from .goodness_of_fit import critical_values as critical_values
from .market.calibration import check_market_specification as check_market_specification
from .market.controls import (
    drop_table as drop_table,
    find_table_term as find_table_term,
    fix_table_factor as fix_table_factor,
    set_table_direction as set_table_direction,
)
from .market.defaults import (
    NO_CHARACTERISTICS as NO_CHARACTERISTICS,
    default_market_specification as default_market_specification,
)
from .market.display_tables import (
    display_table as display_table,
    display_two_way_table as display_two_way_table,
    summarize_market_areas as summarize_market_areas,
    workbook_sheets as workbook_sheets,
)
from .market.features import default_variable as default_variable
from .market.model import MarketModel as MarketModel
from .market.variables import TableRole as TableRole, TableVariable as TableVariable
from .model_file import (
    MAX_MODEL_BYTES as MAX_MODEL_BYTES,
    dump_model as dump_model,
    load_model as load_model,
)
from .protocol import Calibration as Calibration, ValuationModel as ValuationModel
from .regression.hybrid_parts import guess_hybrid_part as guess_hybrid_part
from .results import CalibrationResults as CalibrationResults
from .stated_values import (
    StatedValues as StatedValues,
    ValueSource as ValueSource,
    prior_values as prior_values,
)
