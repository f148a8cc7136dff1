"""The values that a size may take. Steps keep a request still while usage only wobbles."""

import numpy as np

from trimtab.usage.columns import Array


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

    def up(self, values: Array) -> Array:
        """Values are float32 at best, so one that is a rounding error above a rung stays on it."""
        return self.rungs.take(np.searchsorted(self.rungs, values * (1 - 1e-6)), mode="clip")
