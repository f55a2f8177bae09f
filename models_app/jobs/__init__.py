"""Background jobs. The Job row holds the state, and a Celery message carries only its id.

From the view to the worker and back:

1. In one transaction, a view calls `services.submit_job` and saves the JobResult that the job will
   fill in, such as a Run or a Roll. On commit, a message goes to the queue that `routing` chooses.
2. The view redirects to the result's page, where `views.waiting` polls `views.jobs.job_progress`.
3. A worker's `workers.celery_tasks.run_job` claims the row and starts a heartbeat. It calls
   `workers.perform.perform_job`, and `workers.registry` picks the feature's task function.
4. That function reports progress to the row, and may share subtasks through `fan_out`.
5. One transaction marks the job done and calls `JobResult.complete`. The page then reloads.

If a heartbeat stops, the web server queues the job again, in `services.recover_stale_jobs`.
"""
