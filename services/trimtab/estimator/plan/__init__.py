"""Repacks a cluster at the advised sizes, to find the nodes that can go and those to add."""
