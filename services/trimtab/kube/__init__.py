"""Kubernetes' rules and formats, with no network access."""
