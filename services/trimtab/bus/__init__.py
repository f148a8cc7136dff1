"""What every worker needs from NATS: logs, checkpoints, leases, requests and a life cycle."""
