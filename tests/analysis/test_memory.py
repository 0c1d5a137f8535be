import gc

import numpy as np
from support.planted import analysed, planted_block

from murkbench.analysis.intervals import Bootstrap


def test_draws_are_freed_without_the_garbage_collector():
    """It goes by the number of objects and not by their size, so a large study's draws would pile up."""
    rng = np.random.default_rng(0)
    places = [("m",), ("m", "fog", "1"), ("m", "fog", "2")]
    cells = {place: np.where(rng.random(50) < 0.1, np.nan, rng.random(50)) for place in places}

    def bootstraps():
        return sum(type(each) is Bootstrap for each in gc.get_objects())

    gc.disable()
    try:
        before = bootstraps()
        assert analysed(planted_block(cells))("robustness")
        assert bootstraps() == before
    finally:
        gc.enable()
