"""What people decide. Row data lives in files."""

from models_app.models.dataset import Dataset
from models_app.models.decision import Decision
from models_app.models.job import Job
from models_app.models.project import Project
from models_app.models.roll import Roll
from models_app.models.run import Run
from models_app.models.user import User

__all__ = ["Dataset", "Decision", "Job", "Project", "Roll", "Run", "User"]
