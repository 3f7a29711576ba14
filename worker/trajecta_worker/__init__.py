"""The Celery worker, which runs the steps of jobs."""
