"""Placing replicas through `trimtab.api.place`, against the real kube-scheduler on the same nodes.

The scheduler's figure is the mean of its own `scheduling_algorithm_duration_seconds`, so it leaves out binding.
Trimtab's is the whole request, with its write to the ledger.
"""

import asyncio
import itertools
import json
import random
import re
import ssl
import statistics
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import nats

from benchmarks import clusters
from benchmarks.estimator import body, round_trip_ms
from benchmarks.harness import parser, report
from tests.support.broker import Broker
from tests.support.control_plane import ControlPlane
from tests.support.processes import Processes, free_port, trimtab, wait_until


def templates(rng):
    plain = clusters.pod_template("plain", "default", rng, cpu="250m", memory="512Mi")
    tied = clusters.pod_template("tied", "default", rng, cpu="250m", memory="512Mi")
    tied["spec"] |= {"affinity": clusters.apart("tied"), "topologySpreadConstraints": [clusters.spread("tied")]}
    return {"requests only": plain, "anti-affinity and spread": tied}


def scheduler_ms(plane, template, replicas):
    plane.stop_scheduler()
    for number in range(replicas):
        metadata = template["metadata"] | {"name": f"{template['metadata']['labels']['app']}-{number}"}
        plane.create(template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
    port, certificates = free_port(), plane.folder / "scheduler-certs"
    flags = ["--bind-address=127.0.0.1", f"--secure-port={port}", f"--cert-dir={certificates}"]
    plane.start_scheduler(None, *flags, "--authorization-always-allow-paths=/metrics")

    def mean_once_done():
        with suppress(OSError):
            trust = ssl.create_default_context(cafile=certificates / "kube-scheduler.crt")
            opener = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
            )
            text = opener.open(f"https://127.0.0.1:{port}/metrics").read().decode()
            found = dict(re.findall(r"^scheduler_scheduling_algorithm_duration_seconds_(sum|count) (\S+)", text, re.M))
            if float(found.get("count", 0)) >= replicas:
                return 1000 * float(found["sum"]) / float(found["count"])
        time.sleep(2)  # a scrape takes CPU from what it measures
        return None

    return wait_until(mean_once_done, timeout=900)


async def trimtab_ms(url, template, replicas):
    nc, times = await nats.connect(url), []
    for _ in range(5):
        elapsed, reply = await round_trip_ms(
            nc, "trimtab.api.place", body(template, replicas=replicas, hold_seconds=0.001)
        )
        assert json.loads(reply.data)["assigned"] == replicas, reply.data[:500]
        times.append(elapsed / replicas)
    await nc.close()
    return statistics.median(times)


def main():
    arguments = parser(__doc__).parse_args()
    nodes, pods = clusters.SIZES[arguments.size]
    replicas, shapes = nodes // 5, templates(random.Random(arguments.seed))
    with tempfile.TemporaryDirectory() as name:
        with Broker(Path(name, "nats")) as broker:
            worker = Processes(Path(name)).worker("estimator", broker.url)
            try:
                snapshot = clusters.write_snapshot(Path(name, "cluster.json"), nodes, pods, arguments.seed, bare=True)
                trimtab("load", snapshot, "--nats", broker.url, timeout=600)
                trimtab("fit", "--cpu=1", "--nats", broker.url)
                ours = {what: asyncio.run(trimtab_ms(broker.url, each, replicas)) for what, each in shapes.items()}
            finally:
                worker.kill()
        with ControlPlane(Path(name, "plane")) as plane:
            for node in itertools.islice(clusters.objects(nodes, pods, arguments.seed, bare=True), nodes):
                plane.create(node | {"metadata": node["metadata"] | {"uid": None}})
            for what, template in shapes.items():
                theirs = scheduler_ms(plane, template, replicas)
                report(
                    f"kube-scheduler, {nodes:,} empty nodes, {what}",
                    theirs,
                    "ms a pod",
                    against=("Trimtab", ours[what]),
                )
                report(f"  Trimtab, {replicas:,} replicas, with {pods:,} pods", ours[what], "ms a pod")


if __name__ == "__main__":
    main()
