"""What the watcher shows at /metrics."""

from prometheus_client import Counter, Gauge

ACTIVE = Gauge("trimtab_watcher_active", "1 on the active watcher, 0 on a standby")
HEALTHY = Gauge("trimtab_watcher_watches_healthy", "1 while the watcher follows the cluster")
OBJECTS = Gauge("trimtab_watcher_objects", "Objects known", ["kind"])
UNREADABLE = Gauge("trimtab_watcher_kind_unreadable", "1 for a kind that the watcher goes on without", ["kind"])
PUBLISHED = Counter("trimtab_watcher_published_objects", "Objects published", ["cause"])
ROWS = Counter("trimtab_watcher_usage_rows", "Usage rows published", ["source"])
UNKNOWN_PODS = Counter("trimtab_watcher_unknown_pod_readings", "Readings left out because their pod was not known")
USAGE_UP = Gauge("trimtab_watcher_usage_source_up", "0 while the active watcher can get no usage")
USAGE_UP.set(1)
USAGE_FAILURES = Counter("trimtab_watcher_usage_failures", "Failed reads of usage", ["source"])
SAMPLED_UNTIL = Gauge("trimtab_watcher_last_sample_timestamp_seconds", "The time of the newest usage published")
WRITES = Counter("trimtab_watcher_recommendation_writes", "Writes to Recommendation objects", ["verb", "outcome"])
WAITING_WRITES = Gauge("trimtab_watcher_waiting_writes", "Writes to Recommendation objects that wait for their turn")
