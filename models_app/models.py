"""Every model, so that Django finds them. Each is defined in the package of its feature."""

# ruff: noqa: F401
from models_app.accounts.models import Identity, SignInAttempt, Token
from models_app.automatic.models import AutomaticValuation
from models_app.batch.models import Revaluation
from models_app.core.models.audit_event import AuditEvent
from models_app.core.models.membership import Membership
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.exports.models import SavedLayout
from models_app.jobs.models.job import Job
from models_app.jobs.models.subtask import SharedSubtask
from models_app.modeling.models import Run
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.comparable_choice import ComparableChoice
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll
