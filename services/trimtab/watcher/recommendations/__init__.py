"""Keeps the Recommendation objects: which should exist, and what their status says."""
