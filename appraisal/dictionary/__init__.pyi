from .applying import (
    apply_dictionary as apply_dictionary,
    conform_table as conform_table,
    describe_unknown as describe_unknown,
    describe_unknown_cells as describe_unknown_cells,
)
from .class_words import HOMES as HOMES, PropertyKind as PropertyKind
from .contents import MAX_VALIDITY_CODES as MAX_VALIDITY_CODES
from .definitions import (
    NO_DICTIONARY as NO_DICTIONARY,
    ColumnDefinition as ColumnDefinition,
    DataDictionary as DataDictionary,
)
from .files import (
    MAX_DICTIONARY_BYTES as MAX_DICTIONARY_BYTES,
    dump_dictionary as dump_dictionary,
    read_dictionary as read_dictionary,
)
from .labels import (
    column_choices as column_choices,
    format_with_unit as format_with_unit,
    label_choice as label_choice,
    label_level as label_level,
    label_sentence as label_sentence,
    label_term as label_term,
    label_with_unit as label_with_unit,
    singular_unit as singular_unit,
)
from .meanings import (
    CHARACTERISTICS as CHARACTERISTICS,
    ROLES as ROLES,
    VALUES as VALUES,
    Meaning as Meaning,
    Unit as Unit,
)
from .parcel_id import describe_id_cost as describe_id_cost
from .property_classes import (
    PropertyClasses as PropertyClasses,
    classify_properties as classify_properties,
)
from .quantities import check_units as check_units
from .roles import Roles as Roles
from .suggestion import suggest_dictionary as suggest_dictionary
