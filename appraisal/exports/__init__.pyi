from .cama import CamaExport as CamaExport, standard_layouts as standard_layouts
from .layout import (
    FIELD_SOURCES as FIELD_SOURCES,
    LAYOUT_CHOICES as LAYOUT_CHOICES,
    MAX_FIELD_WIDTH as MAX_FIELD_WIDTH,
    MAX_LAYOUT_BYTES as MAX_LAYOUT_BYTES,
    MAX_LAYOUT_FIELDS as MAX_LAYOUT_FIELDS,
    ExportLayout as ExportLayout,
    LayoutField as LayoutField,
    read_layout as read_layout,
)
from .model_export import (
    MODEL_EXPORT_KINDS as MODEL_EXPORT_KINDS,
    ModelExportOptions as ModelExportOptions,
    export_model as export_model,
)
from .rate_model import to_rate_model as to_rate_model
from .sales import write_sales_used as write_sales_used, write_screened_rows as write_screened_rows
