"""An agent of your own: a bus that drives round a route, waits at each stop and carries a sensor on its roof."""

import numpy as np

import airswarm


class Bus(airswarm.MobileAgent):
    def setup(self, stops, speed_m_s=8.0, wait_s=20.0):
        """The arguments are the scenario's `options`. Each bus starts at a stop of its own."""
        self.stops, self.speed_m_s, self.wait_s = np.array(stops, float), speed_m_s, wait_s
        self.next_stop = self.row * len(stops) // self.count
        self.leaves_s = 0.0
        self.position = [*self.stops[self.next_stop], 3.2]

    def step(self):
        if self.t_s < self.leaves_s:
            return
        here, stop = self.position[:2], self.stops[self.next_stop]
        left_m, stride_m = np.linalg.norm(stop - here), self.speed_m_s * self.tick_s
        if left_m > stride_m:
            self.position = here + (stop - here) * stride_m / left_m
        else:
            self.position = stop
            self.next_stop = (self.next_stop + 1) % len(self.stops)
            self.leaves_s = self.t_s + self.rng.exponential(self.wait_s)
