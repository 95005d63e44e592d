"""A run of the workflow: what its rules ask for, and what their jobs do."""
