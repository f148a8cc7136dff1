"""Reads everything about one stretch of time."""

from typing import NamedTuple

import numpy as np

from trimtab.watcher.prometheus import queries
from trimtab.watcher.prometheus.client import Client, together
from trimtab.watcher.prometheus.grid import Cells, Grid, edges
from trimtab.watcher.prometheus.kills import Kill, KillFinder
from trimtab.watcher.prometheus.queries import Piece, Query
from trimtab.watcher.prometheus.replies import Floats, Series

_START_UP_S = 120


class Window(NamedTuple):
    grid: Grid
    readings: dict[str, Floats]
    """Under the names of a Sample's fields."""
    kills: list[Kill]


async def read_window(client: Client, piece: Piece, memory: list[Series], finder: KillFinder) -> Window:
    cpu, throttled, starts, limits, killed, events = await together(
        *(
            client.fetch(query, piece)
            for query in (
                queries.CPU,
                queries.THROTTLED,
                queries.RECENT_STARTS,
                queries.LIMITS,
                queries.OOM_KILLED,
                queries.OOM_EVENTS,
            )
        )
    )
    slowly_scraped = 2 * _points(cpu) <= _points(memory)
    if slowly_scraped:
        slow_cpu, slow_throttled = await together(
            client.fetch(queries.CPU_SLOWLY_SCRAPED, piece), client.fetch(queries.THROTTLED_SLOWLY_SCRAPED, piece)
        )
        cpu, throttled = cpu + slow_cpu, throttled + slow_throttled

    grid = Grid(piece, memory, cpu, killed, events)
    memory_bytes, cpu_cores, started_at = grid.place(memory), grid.place(cpu), grid.place(starts)
    alive = ~np.isnan(memory_bytes)
    # A rate looks further back than a step, so it outlives its container.
    cpu_cores[~alive & alive.any(axis=1, keepdims=True)] = np.nan
    starting = alive & (grid.times - started_at < piece.step + _START_UP_S)
    if not slowly_scraped:
        blurred = edges(alive) | starting | (alive & np.isnan(cpu_cores))
        cpu_cores = np.where(
            blurred, np.fmax(cpu_cores, await _over(client, queries.CPU_PEAK, grid, blurred)), cpu_cores
        )

    readings = {
        "cpu_cores": cpu_cores,
        "memory_bytes": np.where(memory_bytes > 0, memory_bytes, np.nan),
        "throttled_fraction": np.minimum(grid.place(throttled), 1),
        # A step's row is stamped with its end, by which a start within it would look long past.
        "started_at": np.where(starting, np.fmax(started_at, grid.times - _START_UP_S / 2), started_at),
        "cpu_limit_cores": np.broadcast_to(grid.per_container(limits, "cpu")[:, None], alive.shape),
        "memory_limit_bytes": np.broadcast_to(grid.per_container(limits, "memory")[:, None], alive.shape),
    }
    return Window(grid, readings, await _kills(client, grid, grid.place(killed) > 0, grid.place(events), finder))


async def _kills(client: Client, grid: Grid, reported: Cells, events: Floats, finder: KillFinder) -> list[Kill]:
    wanted = reported | (events > 0)
    wanted[:, :-1] |= wanted[:, 1:]
    times, restarts, limits = await together(
        *(_over(client, query, grid, wanted) for query in (queries.KILL_TIMES, queries.RESTARTS, queries.MEMORY_LIMITS))
    )
    return finder.find(grid, reported, times=times, restarts=restarts, events=events, limits=limits)


async def _over(client: Client, query: Query, grid: Grid, cells: Cells) -> Floats:
    """Ask a costly question only about the pods and times that need it."""
    answers = await together(*(client.fetch(query, piece) for piece in grid.pieces_over(cells)))
    return grid.place([series for answer in answers for series in answer])


def _points(answer: list[Series]) -> int:
    return sum(len(series.times) for series in answer)
