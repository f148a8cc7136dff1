"""Whether a namespace's quotas let a change roll out, beside the raises that were advised before it."""

from collections import Counter
from collections.abc import Iterator

from trimtab.estimator.admission import quota
from trimtab.estimator.admission.admit import Admitted
from trimtab.estimator.advice.draft import RESOURCES, spelled
from trimtab.estimator.advice.workloads import Subject
from trimtab.estimator.model.occupancy import Occupancy
from trimtab.kube.owners import POD_SELECTOR


class QuotaLedger:
    """One namespace's. A cut gives nothing back, since it may be applied later or never."""

    def __init__(self, occupancy: Occupancy) -> None:
        self._occupancy = occupancy
        self._left: dict[tuple[str, str], int] = {}
        self._promised: Counter[tuple[str, str]] = Counter()

    def charge(self, subject: Subject, changed: Admitted, *, commit: bool) -> tuple[list[str], list[str]]:
        """What blocks the change, and what may merely slow its rollout. If nothing blocks it, its room is held."""
        before, growth = quota.charges(subject.pod.spec), {}
        blocking, slowing = [], []
        counted_before = {each.metadata.name for each in changed.quotas if quota.applies(each, subject.pod.spec)}
        for line, each in self._lines(changed):
            name, resource = line
            old = before.get(resource, 0) if name in counted_before else 0
            grown, surge = (each - old) * subject.replicas, max(each, old) * subject.surge
            left = self._left[line] - self._promised[line]
            if each > old:
                growth[line] = grown
                if subject.replicas and grown + surge > left:
                    blocking.append(self._shortage(line, grown, surge))
            elif each < old and subject.surge and each > self._left[line]:
                slowing.append(
                    f"quota {name} has no room in {resource} for a surge pod; the rollout needs maxUnavailable above 0"
                )
        if commit and not blocking and subject.kind != POD_SELECTOR:
            self._promised.update(growth)
        return blocking, slowing

    def _lines(self, changed: Admitted) -> Iterator[tuple[tuple[str, str], int]]:
        """Each line on CPU or memory that the pod is charged to, with its charge."""
        spec = changed.pod.spec
        charged = quota.charges(spec)
        for each in changed.quotas:
            for resource in quota.hard_limits(each):
                if resource.rpartition(".")[2] in RESOURCES and charged.get(resource):
                    if (line := (each.metadata.name, resource)) not in self._left:
                        allowances = quota.allowances(each, spec, self._occupancy)
                        self._left |= {(found.quota, found.resource): found.left for found in allowances}
                    yield line, charged[resource]

    def _shortage(self, line: tuple[str, str], grown: int, surge: int) -> str:
        name, resource = line
        unit = resource.rpartition(".")[2]
        message = f"the change needs {spelled(unit, grown)} more of {resource}"
        if surge:
            message += f" plus {spelled(unit, surge)} of rollout surge"
        message += f", and quota {name} has {spelled(unit, max(0, self._left[line]))} left"
        if self._promised[line]:
            message += f", of which other raises take {spelled(unit, self._promised[line])}"
        return message
