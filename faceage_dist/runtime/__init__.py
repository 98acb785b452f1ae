"""Run pure functions somewhere, and keep what they make: executors, storage, run records and Ray jobs."""
