from tests.support.fault_injection import EmbeddedDeployment as Embedded  # isort: skip  # BRIDGE
from tests.support.fault_injection import DistributedDeployment as Office  # isort: skip  # BRIDGE

__all__ = ["Embedded", "Office"]  # BRIDGE
