"""Plays a recording through workers, and collects what they decide."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from trimtab.bus import streams
from trimtab.bus.advice import ask_advice
from trimtab.bus.clock import set_clocks
from trimtab.bus.connection import Bus
from trimtab.bus.requests import NoResponder, Unavailable, request, until_available
from trimtab.bus.usage import STALL_S
from trimtab.errors import InputError
from trimtab.recording.bodies import slim_placement
from trimtab.recording.files import Recording
from trimtab.recording.lines import Event, Line, Objects, Place, Round, SavedHistory, SavedHold, Throttling, Usage
from trimtab.recording.outcome import Outcome, Placed, RoundChanges, changed_sizes
from trimtab.recording.sender import Sender
from trimtab_schemas import subjects
from trimtab_schemas.advice import Advice, AdvicePage, AdviceRequest
from trimtab_schemas.burst import Grants, GrantsRequest
from trimtab_schemas.fit import FitAnswer

THROTTLING_TICK_S = 10


class Playback(NamedTuple):
    start: float
    """Earlier events are applied as fast as possible, and what they decide is not reported."""
    until: float
    speed: float | None
    rounds: bool
    """Work out the advice at each recorded round, not just at the end."""
    with_history: bool = True


class Player:
    def __init__(self, bus: Bus, sender: Sender, playback: Playback, workers: int | None) -> None:
        """`workers` counts those that run in recorded time. It is None for a live pipeline."""
        self._bus, self._sender, self._playback, self._workers = bus, sender, playback, workers
        self._outcome = Outcome()
        self._advice: dict[str, list[Advice]] = {}
        self._now = self._ticked_at = float("-inf")
        self._began: float | None = None

    async def play(self, recording: Recording, on_line: Callable[[int], None]) -> Outcome:
        for number, (_, line) in enumerate(recording.lines(), 1):
            if isinstance(line, Event):
                if line.at > self._playback.until:
                    continue
                await self._wait_for(line.at)
            await self._play(line)
            on_line(number)
        self._now = self._playback.until
        await self._tick()
        if self._workers is not None:
            page = await self._ask_advice(AdviceRequest())
            self._outcome.recommendations, self._outcome.problems = page.recommendations, page.problems
            self._outcome.grants = await self._grants()
        self._outcome.as_of, self._outcome.cut_short = self._now, recording.cut_short
        return self._outcome

    async def _wait_for(self, at: float) -> None:
        self._now = max(self._now, at)
        if self._playback.speed and at >= self._playback.start:
            self._began = self._began or monotonic()
            if (early := self._began + (at - self._playback.start) / self._playback.speed - monotonic()) > 0:
                await self._sender.flush()
                await asyncio.sleep(early)

    async def _play(self, line: Line) -> None:
        match line:
            case SavedHistory() if self._playback.with_history:
                await self._sender.history(line)
            case SavedHold():
                await self._sender.hold(line)
            case Objects():
                await self._sender.objects(line)
            case Usage():
                await self._sender.usage(line)
            case Throttling():
                if self._now - self._ticked_at >= THROTTLING_TICK_S:
                    await self._tick()
                await self._bus.publish(subjects.THROTTLING.of(line.cluster, line.node), bytes(line.body))
            case Place():
                await self._place(line)
            case Round() if self._playback.rounds and line.at >= self._playback.start:
                await self._round(line)
        self._outcome.events += isinstance(line, Objects | Usage | Throttling | Place)

    async def _tick(self) -> None:
        """Bring every worker to this moment of the recording."""
        await self._sender.flush()
        self._ticked_at = self._now
        if self._workers is not None:
            position = (await streams.stream_info(self._bus, streams.OBJECTS)).state.last_seq
            await set_clocks(self._bus, self._now, position, self._workers)

    async def _place(self, line: Place) -> None:
        await self._tick()
        asked = slim_placement(line.body)
        try:
            answer = await until_available(lambda: request(self._bus, subjects.PLACE.of(), asked, FitAnswer), STALL_S)
            placed = Placed(line.at, asked.id, asked.replicas, bool(answer.granted), answer.placements)
        except InputError as error:
            placed = Placed(line.at, asked.id, asked.replicas, False, [], str(error))
        if line.at >= self._playback.start:
            self._outcome.placements.append(placed)

    async def _round(self, line: Round) -> None:
        await self._tick()
        advice = (await self._ask_advice(AdviceRequest(clusters=(line.cluster,)))).recommendations
        if changes := changed_sizes(self._advice.get(line.cluster, []), advice):
            self._outcome.rounds.append(RoundChanges(line.at, changes))
        self._advice[line.cluster] = advice

    async def _ask_advice(self, asked: AdviceRequest) -> AdvicePage:
        return await until_available(lambda: ask_advice(self._bus, asked), STALL_S)

    async def _grants(self) -> list[Grants]:
        found = []
        for cluster, node in sorted(pair for pair in self._sender.nodes if pair[1]):
            try:
                grants = await request(self._bus, subjects.ASK_GRANTS.of(cluster, node), GrantsRequest(), Grants)
            except NoResponder:
                raise
            except Unavailable:  # a cluster that is stale at this moment has no grants
                continue
            if any(pod.bursts for pod in grants.pods):
                found.append(grants)
        return found
