"""The worker's side of jobs. `models_app.jobs` describes the whole path of a job."""
