from models_app.access.responses import error_response as refusal  # isort: skip  # BRIDGE
from models_app.access.responses import exception_response as refusal_of  # isort: skip  # BRIDGE
from models_app.access.responses import is_api_request as is_api  # isort: skip  # BRIDGE

__all__ = ["is_api", "refusal", "refusal_of"]  # BRIDGE
