"""Turns sizes into advice by checking them against the cluster."""
