"""A selection policy of your own, as `learning.<task>.selection: examples.own_selection:Dependable`."""

import numpy as np


class Dependable:
    """Spares low batteries, and prefers devices that have much data, a fast link and a record of answering."""

    def select(self, candidates, places):
        answers = (candidates.delivered + 1) / (candidates.asked + 2)
        merit = answers * np.sqrt(candidates.readings) * np.log1p(candidates.rate_bit_s)
        merit *= 0.5 + candidates.lot  # so that the others get a chance
        merit[candidates.charge < 0.4] = 0
        return candidates.device[np.argsort(-merit)[:places]]
