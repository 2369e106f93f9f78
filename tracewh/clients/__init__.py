"""Capture from running jobs."""
