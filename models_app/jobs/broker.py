"""The Celery application. Its broker is Redis if there is one, and otherwise in memory."""

from celery import Celery
from django.conf import settings

RUN_JOB_TASK = "appraisal.job"
RUN_SUBTASKS_TASK = "appraisal.help"
_TIME_LIMIT_SECONDS = 6 * 3600

app = Celery("appraisal", broker=settings.REDIS_URL or "memory://localhost/")
app.conf.update(
    task_ignore_result=True,
    task_acks_late=True,
    task_time_limit=_TIME_LIMIT_SECONDS,
    task_publish_retry=False,  # a job whose message was not sent goes stale, and is queued again
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options=(
        {"visibility_timeout": 2 * _TIME_LIMIT_SECONDS, "socket_connect_timeout": 2}
        if settings.REDIS_URL
        else {"polling_interval": 0.02}
    ),
)
