"""Secure aggregation of your own, as `privacy.encryption: examples.own_secure_sum:TwoServers`."""

import secrets

import numpy as np

import airswarm


class TwoServers(airswarm.SecureAggregation):
    """Additive secret sharing between two servers that do not collude: one gets noise, the other the rest."""

    def phases(self, devices):
        """What one device receives, computes and sends. The radio and its battery are charged for it."""
        return [airswarm.Phase("update", macs=100 * self.channel.size, up_bytes=2 * self.channel.bytes_up)]

    def add(self, inputs, answered, round):
        lowest_bits = np.uint64(2**self.channel.packing.slot_bits - 1)
        first, second = np.zeros((2, self.channel.size), np.uint64)
        for values in inputs.values():
            noise = np.frombuffer(secrets.token_bytes(8 * len(values)), np.uint64)
            first += noise & lowest_bits
            second += (values.astype(np.uint64) - noise) & lowest_bits
        return (first + second) & lowest_bits
