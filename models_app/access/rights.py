from models_app.access.permissions import Permission as Right  # isort: skip  # BRIDGE
from models_app.access.permissions import get_access as visit_of  # isort: skip  # BRIDGE

__all__ = ["Right", "visit_of"]  # BRIDGE
