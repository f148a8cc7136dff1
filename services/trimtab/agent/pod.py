"""One pod under one grant: claims its cgroups, moves them as the guard and the buckets allow, and lets go."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from trimtab.agent.bucket import Bucket
from trimtab.agent.cgroup import Cgroup
from trimtab.agent.claims import GONE, Claim, Conflict, lock, put_back
from trimtab.agent.layout import CRUN_CHILD, container_folders
from trimtab.agent.meter import Counters, Meter
from trimtab.agent.settings import Setting, matches_limit, with_kernel_burst, with_more_quota
from trimtab_schemas.burst import BurstState, ContainerReport, LimitedContainer, PodGrant

LONGEST_WAIT_TO_CLAIM_S = 30
RETRY_AFTER_FAILURE_S = 5.0
RETRY_AFTER_CONFLICT_S = 300.0
"""Both double each time. After a conflict, the values must also be back at the limit."""
Status = tuple[BurstState, str]
GUARD_CLOSED: Status = ("withheld", "the node is not quiet")
_NOT_FOUND: Status = ("not_found", "no cgroup of this container was found under the cgroup root")


@dataclass(frozen=True)
class Limits:
    """What the node's operator allows, whatever a grant says."""

    max_percent: int = 500
    period_us: int = 250_000
    dry_run: bool = False


@dataclass(slots=True)
class Member:
    spec: LimitedContainer
    meter: Meter | None = None
    claims: list[Claim] = field(default_factory=list)
    """Outermost first."""
    bucket: Bucket | None = None
    raised: bool = False
    obstacle: Status | None = _NOT_FOUND


class ManagedPod:
    def __init__(self, grant: PodGrant, limits: Limits, buckets: dict[str, Bucket]) -> None:
        """`buckets` outlives the grant, so that neither a restart nor a new grant refills one."""
        self.grant = grant
        self.group: Cgroup | None = None
        self._limits = limits
        self._percent = min(grant.quota_percent, limits.max_percent)
        self._raises_quota = grant.quota_percent > 100
        self._members = [Member(spec) for spec in grant.containers]
        self._meter: Meter | None = None
        self._claim: Claim | None = None
        self._lock: int | None = None
        self._claimed = False
        self._retry_at = float("-inf")
        self._setbacks = self._refusals = 0
        self._obstacle: Status | None = None
        self._unrestored = ""
        self._cores = sum(spec.limit_millicores for spec in grant.containers) / 1000
        for member in self._members:
            member.bucket = self._bucket_for(member.spec.name, member.spec.limit_millicores / 1000, buckets)
        # Sandboxes and debug containers run in the pod's cgroup, but in no container's that has a bucket.
        self._bucket = self._bucket_for("", self._cores, buckets)

    def _bucket_for(self, name: str, cores: float, buckets: dict[str, Bucket]) -> Bucket | None:
        if not self._raises_quota or self.grant.bucket_seconds < 0:
            return None
        capacity = self.grant.bucket_seconds * cores * (self._percent - 100) / 100
        bucket = buckets.setdefault(name, Bucket.new(capacity))
        bucket.resize(capacity)
        return bucket

    def audit(self, now: float, *, quiet: bool, thorough: bool) -> None:
        """Look for other writers, for containers that have appeared, and for a chance to claim the pod."""
        if self.group is None:
            return
        try:
            if self._find_containers(self.group, now):
                self._let_go()
            if self._claimed:
                if not self._limits.dry_run:
                    for claim in self._claims():
                        # Other writers nearly always change the quota, and one file costs a third of all three.
                        if thorough or claim.group.quota_us() != claim.current.quota_us:
                            claim.verify()
            elif self._unrestored:
                self._let_go()
            elif self.grant.bursts and now >= self._retry_at and self._take_claims(self.group, now):
                self.apply(now, quiet=quiet)
        except (OSError, Conflict) as error:
            self._stand_back(error, now)

    def account(self, now: float, *, quiet: bool) -> None:
        """Charge the buckets, and act if one has opened or closed."""
        if not (self._claimed and self._raises_quota):
            return
        try:
            if self._claim and self._meter and self._bucket:
                self._meter.charge(self._bucket, now, raised=False)
            pod_may = quiet and (self._bucket is None or self._bucket.is_open)
            due = False
            for member in self._members:
                if member.claims and member.meter:
                    member.meter.charge(member.bucket, now, raised=member.raised)
                    due |= member.raised != (pod_may and (member.bucket is None or member.bucket.is_open))
        except OSError as error:
            self._stand_back(error, now)
        else:
            if due:
                self.apply(now, quiet=quiet)

    def apply(self, now: float, *, quiet: bool) -> None:
        """Lower from the inside out and raise from the outside in, since v1 lets no child exceed its parent."""
        if not self._claimed:
            return
        for member in self._members:
            has_tokens = all(bucket is None or bucket.is_open for bucket in (self._bucket, member.bucket))
            member.raised = bool(member.claims) and has_tokens and (quiet or not self._raises_quota)
        if self._limits.dry_run:
            return
        try:
            for claim in [c for member in self._members if not member.raised for c in reversed(member.claims)]:
                claim.move(granted=False)
            if self._claim:
                self._claim.move(granted=any(member.raised for member in self._members))
            for claim in [c for member in self._members if member.raised for c in member.claims]:
                claim.move(granted=True)
        except (OSError, Conflict) as error:
            self._stand_back(error, now)

    def release(self) -> bool:
        """Put everything back, for good. False if some of it must be tried again."""
        self._let_go()
        if self._lock is not None:
            os.close(self._lock)
        for meter in (self._meter, *(member.meter for member in self._members)):
            if meter:
                meter.group.close()
        if self.group:
            self.group.close()
        return not self._unrestored

    def statuses(self) -> list[Status]:
        return [self._status(member) for member in self._members]

    def reports(self, now: float) -> Iterator[ContainerReport]:
        of_pod = _take(self._meter, now)
        for member in self._members:
            own, spec = _take(member.meter, now), member.spec
            # Where the pod is the tighter level, the container's own counter stays at zero.
            throttled = min(own.periods, max(own.throttled_periods, of_pod.throttled_periods))
            state, detail = self._status(member)
            counters = own._replace(throttled_periods=throttled)
            yield ContainerReport(
                self.grant.namespace, self.grant.name, spec.name, spec.limit_millicores, state, detail, *counters
            )

    def _status(self, member: Member) -> Status:
        if not self.grant.bursts:
            return "observed", self.grant.reason
        if self._obstacle:
            return self._obstacle[0], "; ".join(filter(None, (self._obstacle[1], self._unrestored)))
        if member.obstacle or not member.claims:
            return member.obstacle or _NOT_FOUND
        if not member.raised:
            spent = any(bucket and not bucket.is_open for bucket in (self._bucket, member.bucket))
            return ("withheld", "its bucket is empty") if spent else GUARD_CLOSED
        claim = member.claims[-1]
        detail = str(claim.granted)
        if self._percent < self.grant.quota_percent:
            detail += f", clamped from {self.grant.quota_percent}% to the agent's ceiling of {self._percent}%"
        elif not self._raises_quota and self.grant.kernel_burst_percent > 100:
            detail += f", clamped from {self.grant.kernel_burst_percent}% since the kernel takes at most the quota"
        return ("dry_run", f"would set {detail}") if self._limits.dry_run else ("applied", detail)

    def _claims(self) -> list[Claim]:
        return [claim for member in self._members for claim in member.claims] + ([self._claim] if self._claim else [])

    def _find_containers(self, pod: Cgroup, now: float) -> bool:
        missing = [member for member in self._members if member.meter is None]
        if not missing:
            return False
        self._meter = self._meter or Meter(pod, self._cores, now)
        folders = container_folders(pod)
        for member in missing:
            if folder := folders.get(member.spec.id):
                group = pod.child(folder)
                try:
                    member.meter, member.obstacle = Meter(group, member.spec.limit_millicores / 1000, now), None
                except OSError as error:
                    group.close()
                    member.obstacle = ("failed", f"cannot read its counters: {error}")
        return any(member.meter for member in missing)

    def _take_claims(self, pod: Cgroup, now: float) -> bool:
        """A refusal here has fought nobody, and often ends with a resize or another agent, so it is soon retried."""
        try:
            if not self._limits.dry_run:
                self._lock = lock(pod)
                if obstacle := put_back(pod):
                    raise Conflict(obstacle)
            for member in self._members:
                if member.meter:
                    self._claim_container(member, member.meter.group)
            if (base := pod.setting()).burst_us:
                raise Conflict(f"another writer set {base} on the pod")
        except Conflict as conflict:
            self._let_go()
            self._obstacle = ("conflict", str(conflict))
            self._retry_at, self._refusals = now + min(self._refusals, LONGEST_WAIT_TO_CLAIM_S), self._refusals + 1
            return False
        outermost = [member.claims[0] for member in self._members if member.claims]
        if outermost and base.limited:
            extra_cores = sum(claim.granted.cores - claim.base.cores for claim in outermost)
            granted = self._granted(base, extra_cores, sum(claim.granted.burst_us for claim in outermost))
            self._claim = Claim(pod, base, granted, has_children=True)
        self._claimed, self._obstacle = True, None
        return True

    def _claim_container(self, member: Member, group: Cgroup) -> None:
        if not self._raises_quota and not group.has_burst:
            member.obstacle = ("unsupported", "the kernel has no CPU burst, which came with Linux 5.14")
            return
        levels = [group, group.child(CRUN_CHILD)] if CRUN_CHILD in group.child_names() else [group]
        for level in levels:
            base = level.setting()
            level.close()
            if not base.limited:
                continue
            if not matches_limit(base, member.spec.limit_millicores):
                raise Conflict(f"{member.spec.name} has {base}, not its limit of {member.spec.limit_millicores}m")
            burst_us = base.quota_us * self.grant.kernel_burst_percent // 100
            granted = self._granted(base, base.cores * (self._percent - 100) / 100, burst_us)
            member.claims.append(Claim(level, base, granted, has_children=level is not levels[-1]))
        member.obstacle = None if member.claims else ("unsupported", "the node enforces no CPU quota on it")

    def _granted(self, base: Setting, extra_cores: float, burst_us: int) -> Setting:
        if self._raises_quota:
            return with_more_quota(base, extra_cores, self._limits.period_us)
        return with_kernel_burst(base, burst_us)

    def _let_go(self) -> None:
        for claim in self._claims():
            claim.group.close()
        for member in self._members:
            member.claims, member.raised = [], False
        self._claim, self._claimed = None, False
        if self._lock is not None and self.group:
            self._unrestored = put_back(self.group)
            if not self._unrestored:
                os.close(self._lock)
                self._lock = None

    def _stand_back(self, error: OSError | Conflict, now: float) -> None:
        self._let_go()
        if isinstance(error, OSError) and error.errno in GONE:
            self._forget_removed_groups()
            return
        conflict = isinstance(error, Conflict)
        self._obstacle = ("conflict", str(error)) if conflict else ("failed", f"a cgroup refused: {error}")
        self._retry_at = now + (RETRY_AFTER_CONFLICT_S if conflict else RETRY_AFTER_FAILURE_S) * 2**self._setbacks
        self._setbacks += 1

    def _forget_removed_groups(self) -> None:
        for member in self._members:
            if member.meter:
                member.meter.group.close()
                if not member.meter.group.path.is_dir():
                    member.meter, member.obstacle = None, _NOT_FOUND
        if self.group:
            self.group.close()
            if not self.group.path.is_dir():
                self.group = self._meter = None


def _take(meter: Meter | None, now: float) -> Counters:
    with suppress(OSError):
        return meter.take(now) if meter else Counters()
    return Counters()
