from models_app.access.rules import route_paths as routes  # isort: skip  # BRIDGE

__all__ = ["routes"]  # BRIDGE
