"""The agent's fast loop, one tick at a time. It needs no broker: grants come in as values, and expire here."""

import os
from functools import cache
from pathlib import Path

import structlog
from msgspec.structs import replace

from trimtab.agent.bucket import Bucket
from trimtab.agent.claims import Conflict, lock, put_back
from trimtab.agent.guard import Guard
from trimtab.agent.layout import Layout
from trimtab.agent.load import LoadReader
from trimtab.agent.pod import GUARD_CLOSED, Limits, ManagedPod, Status
from trimtab_schemas.burst import TROUBLES, Grants, ThrottlingReport

TICK_S = 0.1
TICKS_PER_ACCOUNT = 5
TICKS_PER_AUDIT = 10
TICKS_PER_THOROUGH_AUDIT = 50

log = structlog.get_logger()


class NodeAgent:
    """`now` is a monotonic time throughout."""

    def __init__(self, layout: Layout, load: LoadReader, limits: Limits) -> None:
        self.guard = Guard()
        self.changed = False
        """Some container's status has changed since the last report."""
        self._layout, self._load, self._limits = layout, load, limits
        self._grants: Grants | None = None
        self._expires_at = 0.0
        self._late = False
        self._pods: dict[str, ManagedPod] = {}
        self._buckets: dict[str, dict[str, Bucket]] = {}
        self._statuses: dict[str, list[Status]] = {}
        self._unrestored: set[Path] = set() if limits.dry_run else set(layout.pods().values())
        self._ticks = 0
        self._restore_leftovers()

    @property
    def has_grants(self) -> bool:
        return self._grants is not None

    def accept(self, grants: Grants, *, valid_for_s: float, now: float) -> None:
        if valid_for_s <= 0:
            if not self._late:
                log.warning("grants had expired on arrival; check the clocks", late_s=round(-valid_for_s, 1))
            self._expires_at, self._late = now, True
            return
        self._late = False
        previous, self._grants, self._expires_at = self._grants, grants, now + valid_for_s
        if previous and replace(previous, expires_at=grants.expires_at) == grants:
            return
        wanted = {grant.uid: grant for grant in grants.pods}
        self._buckets = {uid: self._buckets.get(uid, {}) for uid in wanted}
        for uid, pod in list(self._pods.items()):
            if uid in wanted and replace(pod.grant, reason=wanted[uid].reason) == wanted[uid]:
                pod.grant = wanted[uid]
                continue
            logged = self._statuses.get(uid)
            self._release(uid)
            if logged and uid in wanted and wanted[uid].containers == pod.grant.containers:
                self._statuses[uid] = logged  # so that the end of a grant is logged as a change
        for uid in wanted.keys() - self._pods.keys():
            self._pods[uid] = ManagedPod(wanted[uid], self._limits, self._buckets[uid])
        self._audit(now)

    def tick(self, now: float) -> None:
        if self._grants and now >= self._expires_at:
            log.warning("grants expired; putting every value back")
            self.release_all()
        grants = self._grants or Grants("", "", 0)
        was_quiet = self.guard.is_open
        self.guard.observe(
            self._load.read(),
            threshold=grants.threshold_percent / 100,
            reserved_cores=grants.reserved_millicores / 1000,
            now=now,
        )
        quiet = self.guard.is_open
        self._ticks += 1
        if quiet != was_quiet:
            for pod in self._pods.values():
                pod.apply(now, quiet=quiet)
            if any(pod.grant.quota_percent > 100 for pod in self._pods.values()):
                log.info("guard opened" if quiet else "guard closed", reason=self.guard.reason)
        if self._ticks % TICKS_PER_ACCOUNT == 0:
            for pod in self._pods.values():
                pod.account(now, quiet=quiet)
        if self._ticks % TICKS_PER_AUDIT == 0:
            self._audit(now)

    def report(self, now: float) -> ThrottlingReport:
        self.changed = False
        containers = tuple(report for pod in self._pods.values() for report in pod.reports(now))
        return ThrottlingReport(containers, self.guard.reason)

    def release_all(self) -> list[Path]:
        """Returns the pods that could not be put back. A later tick, or the next agent, tries them again."""
        self._grants, self.changed = None, True
        for uid in list(self._pods):
            self._release(uid)
        self._restore_leftovers()
        return sorted(self._unrestored)

    def _release(self, uid: str) -> None:
        pod = self._pods.pop(uid)
        self._statuses.pop(uid, None)
        self.changed = True
        if not pod.release() and pod.group:
            self._unrestored.add(pod.group.path)
            log.warning("not all values could be put back yet", namespace=pod.grant.namespace, pod=pod.grant.name)

    def _audit(self, now: float) -> None:
        self._restore_leftovers()
        folders = cache(self._layout.pods)
        for uid, pod in self._pods.items():
            if pod.group is None and (folder := folders().get(uid)):
                pod.group = self._layout.open(folder)
            pod.audit(now, quiet=self.guard.is_open, thorough=self._ticks % TICKS_PER_THOROUGH_AUDIT == 0)
            if (statuses := pod.statuses()) != self._statuses.get(uid):
                self._log_changes(pod, statuses)
        outside, left_out = set(self._grants.outside_pool if self._grants else ()), self._load.outside_pool
        for uid in left_out - outside:
            self._load.count_in(uid)
        for uid in outside - left_out:
            if folder := folders().get(uid):
                self._load.leave_out(uid, self._layout.open(folder))

    def _log_changes(self, pod: ManagedPod, statuses: list[Status]) -> None:
        grant, before = pod.grant, self._statuses.get(pod.grant.uid)
        self._statuses[grant.uid], self.changed = statuses, True
        for index, (state, detail) in enumerate(statuses):
            was = before[index] if before else ("observed", "")
            # The guard logs its closing once, for all of the node's containers.
            if (state, detail) != was and (state, detail) != GUARD_CLOSED:
                write = log.warning if state in TROUBLES else log.info
                container = grant.containers[index].name
                write(f"burst {state}", namespace=grant.namespace, pod=grant.name, container=container, detail=detail)

    def _restore_leftovers(self) -> None:
        for folder in list(self._unrestored):
            pod = self._layout.open(folder)
            try:
                descriptor = lock(pod)
            except Conflict:
                continue
            except FileNotFoundError:
                self._unrestored.discard(folder)
                continue
            if not put_back(pod):
                self._unrestored.discard(folder)
            os.close(descriptor)
