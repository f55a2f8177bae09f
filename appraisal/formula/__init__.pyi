from .flags import FlagCode as FlagCode
from .functions import (
    BUILTINS as BUILTINS,
    TERM_FUNCTIONS as TERM_FUNCTIONS,
    literal_text as literal_text,
    parse_expression as parse_expression,
)
from .identity import (
    find_parcel_rows as find_parcel_rows,
    strip_leading_zeros as strip_leading_zeros,
)
from .spelling import misspelling_warnings as misspelling_warnings
from .syntax import (
    Call as Call,
    Name as Name,
    Node as Node,
    String as String,
    columns_in as columns_in,
    node_label as node_label,
    parse_syntax as parse_syntax,
    quote_column as quote_column,
    quote_level as quote_level,
    unparse as unparse,
)
from .term_options import HYBRID_PARTS as HYBRID_PARTS
from .terms import MAX_TERM_LEVELS as MAX_TERM_LEVELS, parse_term as parse_term
