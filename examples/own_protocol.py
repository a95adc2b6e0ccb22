"""A protocol of your own, as `learning.<task>.protocol: examples.own_protocol:Quorum`."""

import airswarm


class Quorum(airswarm.RoundProtocol):
    """Closes a round once three quarters have answered, and leaves the stragglers behind."""

    def collect(self, round):
        invited = round.invite()  # by the task's selection policy, within the privacy budget
        exchange = round.exchange()
        round.send(exchange, invited)  # each gets the model, trains and answers, at its own pace
        arrived = []
        while len(arrived) < 0.75 * len(invited) and round.in_time():
            yield round.next_tick
            arrived.extend(exchange.step())
        return arrived
