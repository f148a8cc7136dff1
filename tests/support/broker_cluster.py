"""Three nats-servers on loopback, whose routes pass through links that a test can cut."""

import asyncio
from contextlib import suppress
from itertools import permutations

from tests.support.broker import Broker
from tests.support.processes import free_port


class Link:
    """Forwards one port to another until it is cut."""

    def __init__(self, target):
        self.port, self._target, self._cut, self._writers = free_port(), target, False, set()

    async def open(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", self.port)

    def close(self):
        self.cut(True)
        self._server.close()

    def cut(self, cut):
        self._cut = cut
        for writer in self._writers if cut else ():
            writer.close()

    async def _connect(self, reader, writer):
        writers = {writer}
        with suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            writers.add(far_writer)
            if not self._cut:
                self._writers |= writers
                await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))
        self._writers -= writers
        for each in writers:
            each.close()

    @staticmethod
    async def _pump(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**18):
                writer.write(data)
                await writer.drain()
        writer.close()


class BrokerCluster:
    def __init__(self, folder, size):
        route_ports = [free_port() for _ in range(size)]
        self._links = {(a, b): Link(route_ports[b]) for a, b in permutations(range(size), 2)}
        self.brokers = []
        for number, port in enumerate(route_ports):
            routes = [f"nats://127.0.0.1:{link.port}" for (a, _), link in self._links.items() if a == number]
            # Each advertises a link that is always cut, so that gossip opens no route around the others.
            dead_end = self._links[number, number] = Link(port)
            dead_end.cut(True)
            cluster = (
                f'name: test, listen: "127.0.0.1:{port}", advertise: "127.0.0.1:{dead_end.port}", routes: {routes}'
            )
            config = f"server_name: n{number}\ncluster {{{cluster}}}" if size > 1 else ""
            self.brokers.append(Broker(folder / f"nats-{number}", config))
        self.url = ",".join(broker.url for broker in self.brokers)

    def isolate(self, number, cut):
        for (a, b), link in self._links.items():
            if a != b and number in (a, b):
                link.cut(cut)

    async def __aenter__(self):
        for link in self._links.values():
            await link.open()
        for broker in self.brokers:
            broker.start()
        return self

    async def __aexit__(self, *_):
        for broker in self.brokers:
            broker.kill()
        for link in self._links.values():
            link.close()
