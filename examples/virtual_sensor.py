"""A task that trains a model: phones learn to tell PM2.5 from their other channels. examples/lab.yaml runs it."""

import numpy as np

import airswarm

TYPICAL = {"pm25": 30, "pm10": 50, "no2": 30, "so2": 10, "o3": 60, "co": 600}


class VirtualSensor(airswarm.FederatedTask):
    def hear(self, readings):
        logs = np.column_stack([np.log(0.1 + readings[name] / typical) for name, typical in TYPICAL.items()])
        self.context.keep({"device": readings["device"], "t_s": readings["t_s"], "x": logs[:, 1:], "y": logs[:, :1]})

    def run(self):
        context = self.context
        self.fit = context.supervised(inputs=5, outputs=1, hidden=context.settings.options.get("hidden", [16]))
        self.rounds = context.rounds(self.fit)
        yield from self.rounds.spread(0.25 * context.end_s, 0.75 * context.end_s)


def score(task, truth):
    """The error in log PM2.5 after each round, on readings made after the last."""
    logs = truth.inspect(lambda records, ids: records, task.context.members)
    x, y = (np.concatenate([log[key][log["t_s"] > 0.75 * task.context.end_s] for log in logs]) for key in "xy")
    for row, weights in zip(task.rounds.rows, task.rounds.weights, strict=True):
        row["rmse"] = np.sqrt(np.mean((task.fit.model.predict(weights, x) - y) ** 2))
    return {"rmse": task.rounds.rows[-1]["rmse"], "spread": y.std()}
