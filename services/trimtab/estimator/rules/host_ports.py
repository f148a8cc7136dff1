"""Mirror the NodePorts filter. A pod with a host port also clashes with its own replicas."""

from collections.abc import Iterator

import numpy as np

from trimtab.estimator.model.occupancy import Occupancy
from trimtab.estimator.model.shapes import host_ports
from trimtab.estimator.rules.limits import Capacity
from trimtab_schemas.objects import Pod

EVERY_ADDRESS = ("", "0.0.0.0")


def limits(pod: Pod, occupancy: Occupancy) -> Iterator[Capacity]:
    if ports := host_ports(pod.spec):
        clashing = {
            footprint
            for port in ports
            for footprint, address in occupancy.footprints.port_users.get((port.protocol, port.host_port), ())
            if address == port.host_ip or address in EVERY_ADDRESS or port.host_ip in EVERY_ADDRESS
        }
        free = occupancy.per_node(occupancy.having(list(clashing))) == 0
        yield Capacity("host_ports", "a host port is taken", free.astype(np.int64))
