"""Applies one node's burst grants to its cgroups, under a local guard."""
