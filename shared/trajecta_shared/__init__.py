"""What the API and the workers share: settings, database, artifacts and queue."""
