"""`privacy.encryption: masks`: the cost of each phase of the masking protocol, and a round of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from airswarm.learning.privacy import masks
from airswarm.learning.privacy.channel import Channel
from airswarm.learning.privacy.neighbours import degree_and_threshold, ring
from airswarm.learning.privacy.schemes import Phase, SecureAggregation
from airswarm.learning.privacy.shamir import SHARE_BYTES
from airswarm.streams import stream

ID_BYTES, KEY_BYTES, TAG_BYTES, CALL_BYTES = 4, 32, 16, 32
# In 32-bit operations, as Paillier's are counted.
FIELD_MACS = 72  # a schoolbook product of 8 words by 8, and its reduction
X25519_MACS = (255 * 9 + 265) * FIELD_MACS  # the Montgomery ladder's products, and an inversion's
CHACHA_MACS_A_BYTE = 15  # 80 quarter rounds of 12 operations for 64 bytes
SHAMIR_MACS = 18  # a step of Horner's rule: 9 words by one, and its reduction


class MaskedSum(SecureAggregation):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.degree, threshold = degree_and_threshold(channel.cohort, channel.minimum)
        self.terms = masks.Terms(channel.size, channel.packing.slot_bits, threshold, channel.minimum)

    def phases(self, devices: int) -> list[Phase]:
        terms, degree = self.terms, max(0, min(self.degree, devices - 1))
        shares = degree * (ID_BYTES + 2 * SHARE_BYTES + TAG_BYTES)
        sealing = shares * CHACHA_MACS_A_BYTE
        splitting = 2 * (degree + 1) * terms.threshold * SHAMIR_MACS
        expanding = (degree + 1) * terms.size * (masks.word_bytes(terms.bits) * CHACHA_MACS_A_BYTE + 1)
        return [
            Phase("keys", CALL_BYTES, 2 * X25519_MACS, 2 * KEY_BYTES),
            Phase("shares", degree * (ID_BYTES + 2 * KEY_BYTES), degree * X25519_MACS + splitting + sealing, shares),
            Phase("update", shares, degree * X25519_MACS + sealing + expanding, self.channel.bytes_up),
            Phase("unmasking", CALL_BYTES + -(-devices // 8), 0, (degree + 1) * (ID_BYTES + SHARE_BYTES)),
        ]

    def add(self, inputs: Mapping[int, np.ndarray], answered: Sequence[np.ndarray], round: int) -> np.ndarray | None:
        channel, terms = self.channel, self.terms
        graph = ring(answered[0], self.degree, stream(channel.encoding.seed, "neighbours", channel.name, round))
        if not channel.privacy.simulate_crypto:
            return masks.unmasked_sum(masks.converse(inputs, graph, [ids.tolist() for ids in answered], terms), terms)
        stayed = set(answered[-1].tolist())
        holders = (len(stayed.intersection(graph[owner])) + (owner in stayed) for owner in answered[1].tolist())
        recovered = len(inputs) >= terms.minimum and min(holders) >= terms.threshold
        return np.sum(list(inputs.values()), axis=0) if recovered else None
