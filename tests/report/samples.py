"""Seeded contents for the report, with every view filled."""

import random

from trimtab.report.contents import Contents
from trimtab_schemas.advice import Advice, Amounts, Finding
from trimtab_schemas.burst import BurstVerdict, BurstVerdicts, ContainerReport, Grants, PodGrant
from trimtab_schemas.fit import ClusterFit, FitAnswer, Member, NodeFit, Shortage
from trimtab_schemas.plan import ClusterPlan, Load, Move, Plan, PlannedNode, Unplaced
from trimtab_schemas.sizes import Day

MIB, GIB, DAY = 2**20, 2**30, 86400
NOW = 1_799_020_800


def advice(workload="web", **fields):
    usual = {
        "cluster": "prod",
        "namespace": "shop",
        "kind": "Deployment",
        "container": "app",
        "cpu_cores": 0.25,
        "memory_bytes": 300 * MIB,
        "samples": 2016,
        "reasons": (),
        "vetted": True,
        "replicas": 2,
        "requests": Amounts(1, GIB),
    }
    return Advice(workload=workload, **usual | fields)


def random_advice(workloads, seed=1):
    rng = random.Random(seed)
    for number in range(workloads):
        cpu, memory = rng.randint(20, 2000) / 1000, rng.randint(64, 4000) * MIB
        days = [
            Day(
                NOW - age * DAY,
                cpu * rng.uniform(0.3, 0.5),
                cpu * rng.uniform(0.7, 1.3),
                int(memory * rng.uniform(0.7, 0.9)),
            )
            for age in range(14, 0, -1)
        ]
        findings = (Finding("CutHeldBack", "the cut waits for more history"),) * (rng.random() < 0.2)
        requests = Amounts(rng.choice([0.5, 1, 2, 4]), rng.choice([1, 2, 4, 8]) * GIB)
        yield advice(
            f"service-{number}",
            namespace=f"team-{rng.randrange(40)}",
            cpu_cores=cpu,
            memory_bytes=memory,
            reasons=(f"CPU covers a busy hour of {cpu} cores", f"memory covers a peak of {memory // MIB}Mi"),
            replicas=rng.randint(1, 30),
            requests=requests,
            limits=Amounts(None, requests.memory_bytes * 2),
            risks=("memory",) * (memory > requests.memory_bytes),
            findings=findings,
            days=tuple(days),
            days_covered=14,
        )


def plan(name="prod", nodes=6):
    whole, before, after = Load(8, 32 * GIB, 110), Load(6, 16 * GIB, 20), Load(7, 28 * GIB, 40)
    gone = PlannedNode(name, f"{name}-0", "remove", name, whole, before, Load(), 0.5)
    kept = [PlannedNode(name, f"{name}-{n}", "keep", name, whole, before, after, 0.5, (name,)) for n in range(1, nodes)]
    cluster = ClusterPlan(
        name,
        (f"One node of {name} can go.",),
        nodes=nodes,
        removable=1,
        removable_today=0,
        added=0,
        moves=1,
        resized_pods=3,
        requests_cut=Load(6, GIB),
        requests_raised=Load(0, 4 * GIB),
        requested_before=before,
        requested_after=after,
        allocatable_before=whole,
        allocatable_after=whole,
        pinned_nodes={name: 2},
        limited_by=("memory",),
        saving_per_hour=0.5,
        saving_today_per_hour=0,
        notes=(name,),
    )
    moves, unplaced = [Move(name, name, name, gone.name, kept[0].name)], [Unplaced(name, name, name, name)]
    return Plan([cluster], [gone], [], [], kept, moves, unplaced, NOW)


def named(name):
    """Contents in which every piece of text that comes from outside is `name`."""
    series = dict.fromkeys(("cluster", "namespace", "kind", "container"), name)
    days = (Day(NOW - DAY, 0.1, 0.2, 200 * MIB),)
    verdict = BurstVerdict(name, name, name, name, name, "burst_helps", name, 0.5, 0.15, 0.4, True)
    trouble = ContainerReport(name, "other", name, 500, "conflict", name)
    grant = PodGrant(name, name, "uid", (), quota_percent=300, reason=name)
    cluster = ClusterFit(name, 3, shortages=[Shortage(name, 1, name)], not_modelled=[name], notes=[name])
    node = NodeFit(name, name, True, 3, 400, {name: 50}, {}, [], [name])
    return Contents(
        as_of=NOW,
        advice=[advice(name, **series, reasons=(name,), findings=(Finding(name, name),), risks=("oom",), days=days)],
        plan=plan(name),
        fit=FitAnswer(3, [name], [cluster], [node], workloads=[Member(name, 1, 3)] * 2),
        grants=[Grants(name, name, NOW + 60, (grant,), problems=(name,))],
        verdicts=[BurstVerdicts(name, name, NOW + 60, (verdict,), (trouble,))],
        problems={name: name},
    )
