"""Names and labels of the Recommendations that the watcher makes."""

import hashlib
import re
from typing import Any

import msgspec

from trimtab.kube.owners import api_group, series_of
from trimtab.watcher.recommendations.stored import Stored
from trimtab_schemas.objects import RecommendationTarget

MANAGED_BY = "app.kubernetes.io/managed-by"
_MANAGER = "trimtab"
_NOT_IN_NAMES = re.compile(r"[^a-z0-9]+")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def _shortened(text: str, identity: str, longest: int) -> str:
    digest = hashlib.sha256(identity.encode()).hexdigest()[:10]
    return f"{_NOT_IN_NAMES.sub('-', text.lower())[: longest - len(digest) - 1].rstrip('-')}-{digest}".lstrip("-")


def name_for(target: RecommendationTarget) -> str:
    """Stable across API versions and new UIDs. The hash keeps apart what shortening or a shared kind would merge."""
    kind, workload = series_of(target) or ("", "")
    group = api_group(target.workload.api_version) if target.workload else ""
    return _shortened(f"{kind}-{workload}", f"{group}/{kind}/{workload}", 253)


def label_value(text: str) -> str:
    return text if _LABEL_VALUE.fullmatch(text) else _shortened(text, text, 63)


def is_managed(stored: Stored) -> bool:
    """The label alone is not enough: users start their own objects from a copy of ours."""
    return stored.metadata.labels.get(MANAGED_BY) == _MANAGER and stored.metadata.name == name_for(stored.spec.target)


def manifest(api_version: str, target: RecommendationTarget) -> dict[str, Any]:
    kind, workload = series_of(target) or ("", "")
    labels = {MANAGED_BY: _MANAGER, "trimtab.dev/kind": label_value(kind), "trimtab.dev/name": label_value(workload)}
    return {
        "apiVersion": api_version,
        "kind": "Recommendation",
        "metadata": {"name": name_for(target), "labels": labels},
        "spec": {"target": {"type": target.type, **msgspec.to_builtins(target)}},
    }
