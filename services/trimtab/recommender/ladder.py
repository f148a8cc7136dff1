"""The values that a size may take. Steps keep a request still while usage only wobbles."""

import numpy as np

from trimtab.usage.columns import Array

_LOW_BITS = 15
_INFINITY = 0x7F800000 >> _LOW_BITS


class Ladder:
    """Whole units from `lowest` up, each step about `growth` times the value plus `offset`, on a round number."""

    def __init__(self, lowest: list[int], highest: float, growth: float, offset: float, base: int) -> None:
        rungs = list(lowest)
        while rungs[-1] < highest:
            step = growth * (rungs[-1] + offset)
            grain = base ** max(0, int(np.log(step) / np.log(base)))
            grain = grain // 2 if step < 2 * grain and grain > 1 else grain
            rungs.append(max(round((rungs[-1] + step) / grain) * grain, rungs[-1] + 1))
        self.rungs = np.array(rungs, np.float64)
        # The high bits of a float32 name a range narrower than any step, which makes a search one look-up.
        starts = (np.arange(_INFINITY + 1, dtype=np.uint32) << _LOW_BITS).view(np.float32)
        self._first_from = np.minimum(self.rungs.searchsorted(starts), len(rungs) - 1).astype(np.int16)

    def up(self, values: Array) -> Array:
        """Values are float32 at best, so one that is a rounding error above a rung stays on it."""
        values = np.maximum(values * (1 - 1e-6), 1).astype(np.float32)
        places = self._first_from.take(values.view(np.uint32) >> _LOW_BITS, mode="clip")
        return self.rungs.take(places + (self.rungs.take(places) < values), mode="clip")
