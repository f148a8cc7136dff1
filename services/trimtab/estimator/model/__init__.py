"""The columnar model of one cluster, kept current from object events."""
