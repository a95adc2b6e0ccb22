"""A task of your own: what share of the phones' owners breathed more than a limit? No phone gives its answer away."""

from functools import partial

import numpy as np

import airswarm


def over_limit(limit, records):
    """Runs on one phone, on its own readings."""
    return [records["pm25"].mean() > limit]


class Exposure(airswarm.FederatedTask):
    def run(self):
        self.answer = airswarm.Statistic(partial(over_limit, self.context.settings.options["limit"]), size=1, clip=1)
        rounds = self.context.rounds(self.answer)
        yield from self.context.until(self.context.end_s - 60)
        opened = yield from rounds.hold()  # over the radio: clipped, noised, encrypted and added up
        self.share = opened.total[0] / opened.contributors if opened else None

    def summary(self):
        return {"share": self.share}


def score(task, truth):
    """Only a scorer may look into the phones' logs, or at `truth.world`."""
    blocks = truth.inspect(partial(task.answer.train, None, round=0), task.context.members)
    return {"exact_share": np.concatenate([block.deltas for block in blocks]).mean()}
