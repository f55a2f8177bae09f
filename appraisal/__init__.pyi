from .approaches.forms import calibrate as calibrate
from .approaches.model_file import dump_model as dump_model, load_model as load_model
from .diagnostics.model_review import review as review
from .dictionary.files import read_dictionary as read_dictionary
from .dictionary.suggestion import suggest_dictionary as suggest_dictionary
from .errors import AmbiguousError as AmbiguousError, AppraisalError as AppraisalError
from .evidence.line_items import explain as explain
from .ratios.table_study import ratio_study as ratio_study
from .specification import Specification as Specification, read_specification as read_specification
from .tables.options import ReadOptions as ReadOptions
from .tables.readers.files import read_table as read_table
from .valuation.values import value as value
