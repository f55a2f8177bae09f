"""What people decide. Row data lives in files."""

from models_app.models.amendment import Amendment
from models_app.models.attempt import Attempt
from models_app.models.comparable_choice import ComparableChoice
from models_app.models.dataset import Dataset
from models_app.models.decision import Decision
from models_app.models.identity import Identity
from models_app.models.job import Job
from models_app.models.membership import Membership
from models_app.models.output import Output, SavedLayout
from models_app.models.piece import Piece
from models_app.models.project import Project
from models_app.models.revaluation import Revaluation
from models_app.models.roll import Roll
from models_app.models.run import Run
from models_app.models.token import Token
from models_app.models.trail import Entry
from models_app.models.user import User

__all__ = [
    "Amendment",
    "Attempt",
    "ComparableChoice",
    "Dataset",
    "Decision",
    "Entry",
    "Identity",
    "Job",
    "Membership",
    "Output",
    "Piece",
    "Project",
    "Revaluation",
    "Roll",
    "Run",
    "SavedLayout",
    "Token",
    "User",
]
