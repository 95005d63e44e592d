"""A run of the workflow: its jobs, its checks and what it tells the user."""
