"""Django storage backends, for the data folder and for an S3 bucket."""
