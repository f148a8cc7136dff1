"""Sizes, fit and CPU burst for Kubernetes, as a pipeline on NATS."""
