"""A model of each cluster: what fits, where, and which sizes are safe to apply."""
