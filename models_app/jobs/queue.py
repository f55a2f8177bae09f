from models_app.jobs.services import submit_job as submit  # isort: skip  # BRIDGE
from models_app.jobs.services import cancel_job as cancel  # isort: skip  # BRIDGE
from models_app.jobs.services import retry_job as retry  # isort: skip  # BRIDGE
from models_app.jobs.services import create_claimed_job as take_on  # isort: skip  # BRIDGE
from models_app.jobs.services import claim_job as claim  # isort: skip  # BRIDGE

__all__ = ["cancel", "claim", "retry", "submit", "take_on"]  # BRIDGE
