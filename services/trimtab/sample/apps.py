"""The sample fleet's workloads. Each shows one situation that real clusters have."""

from typing import Literal, NamedTuple

Rhythm = Literal["steady", "daily", "weekdays", "nightly"]


class Part(NamedTuple):
    """One container: what it asks for, and what it uses, in cores and MiB."""

    name: str
    cpu_request: float
    memory_request: int
    cpu_use: float
    memory_use: int
    cpu_limit: float | None = None
    memory_limit: int | None = None
    throttled: float | None = None
    oom_killed: bool = False
    injected: bool = False


class App(NamedTuple):
    namespace: str
    name: str
    replicas: int
    rhythm: Rhythm
    parts: tuple[Part, ...]
    kind: str = "Deployment"
    hpa_percent: int | None = None
    one_per_node: bool = False
    age_days: int = 14


_PROXY = Part("proxy", 0.25, 512, 0.03, 90, injected=True)

APPS = (
    App("infra", "log-shipper", 0, "steady", (Part("agent", 0.2, 512, 0.05, 180),), kind="DaemonSet"),
    App("data", "postgres", 3, "daily", (Part("db", 2, 8192, 0.9, 6000, 2, 8192),), "StatefulSet", one_per_node=True),
    App("data", "etl", 4, "nightly", (Part("job", 3, 6144, 1.2, 2600),)),
    App("data", "reports", 4, "weekdays", (Part("app", 2, 4096, 0.9, 1300),)),
    App("data", "resizer", 2, "steady", (Part("app", 0.25, 512, 0.49, 300, 0.5, throttled=0.6),)),
    App("shop", "search", 6, "daily", (Part("app", 2, 6144, 0.45, 2200, memory_limit=6144),)),
    App("shop", "web", 12, "daily", (Part("app", 1.5, 2048, 0.25, 420), _PROXY)),
    App("shop", "api", 10, "daily", (Part("app", 1, 2048, 0.5, 640),), hpa_percent=60),
    App("shop", "checkout", 6, "daily", (Part("app", 0.4, 1024, 0.12, 380, 0.5, throttled=0.3), _PROXY)),
    App("shop", "cart", 4, "daily", (Part("app", 0.5, 384, 0.1, 330, memory_limit=384, oom_killed=True),)),
    App("shop", "reviews", 3, "daily", (Part("app", 1, 1024, 0.1, 260),), age_days=2),
)
