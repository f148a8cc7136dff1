"""Recordings of a pipeline: their format, and how they are made and played."""
