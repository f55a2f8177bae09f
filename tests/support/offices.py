from tests.support.backups import temporary_office as office_in  # isort: skip  # BRIDGE
from tests.support.backups import tamper_with_backup as altered  # isort: skip  # BRIDGE
from tests.support.backups import read_zip as members_of  # isort: skip  # BRIDGE
from tests.support.backups import make_zip as zipped  # isort: skip  # BRIDGE
from tests.support.backups import run_job_for as done  # isort: skip  # BRIDGE
from tests.support.backups import restore  # isort: skip  # BRIDGE
from tests.support.backups import make_backup as backed_up  # isort: skip  # BRIDGE
from tests.support.backups import signed_in_client as signed_in  # isort: skip  # BRIDGE

__all__ = [
    "altered",
    "backed_up",
    "done",
    "members_of",
    "office_in",
    "restore",
    "signed_in",
    "zipped",
]  # BRIDGE
