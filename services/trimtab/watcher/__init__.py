"""All contact with Kubernetes and Prometheus."""
