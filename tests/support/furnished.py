from tests.support.full_project import build_full_project as furnish  # isort: skip  # BRIDGE
from tests.support.full_project import layout_form_data as layout_fields  # isort: skip  # BRIDGE
from tests.support.full_project import uploaded_file as upload  # isort: skip  # BRIDGE
from tests.support.full_project import rolled_back as taken_back  # isort: skip  # BRIDGE

__all__ = ["furnish", "layout_fields", "taken_back", "upload"]  # BRIDGE
