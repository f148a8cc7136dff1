"""Usage history from Prometheus and the servers that speak its API: Thanos, Mimir and VictoriaMetrics."""
