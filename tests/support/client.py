from tests.support.live_client import LiveClient as Client  # isort: skip  # BRIDGE

__all__ = ["Client"]  # BRIDGE
