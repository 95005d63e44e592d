"""Measure what another PostgreSQL data or WAL page size would gain or cost."""

__version__ = "0.1.0"
