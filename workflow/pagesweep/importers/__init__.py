"""Measurements from other people's files."""
