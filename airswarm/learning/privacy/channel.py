"""The devices' side of one kind of release, such as a model's updates or the map's cell sums."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from gmpy2 import mpz

from airswarm.learning.privacy.encoding import Encoding
from airswarm.learning.privacy.packing import Packing
from airswarm.learning.privacy.paillier import PublicKey, encryption_macs
from airswarm.learning.privacy.settings import PrivacySettings

ENCODING_MACS = 4  # a value: its square, the clip, the noise and the rounding


class Sealed(NamedTuple):
    """What k devices send in one round."""

    channel: str
    round: int
    devices: np.ndarray
    weights: np.ndarray
    """(k,) whole numbers, sent in the clear; all 1 under noise."""
    payload: np.ndarray | list[list[mpz]]
    """Each device's ciphertexts or, unless Paillier really encrypts them, their codes (k, size)."""

    def of(self, picked: np.ndarray) -> "Sealed":
        """The part of the batch that the mask `picked` (k,) keeps."""
        if picked.all():
            return self
        payload = self.payload[picked] if isinstance(self.payload, np.ndarray) else [*compress(self.payload, picked)]
        return Sealed(self.channel, self.round, self.devices[picked], self.weights[picked], payload)


class Total(NamedTuple):
    """The weighted sum of what `contributors` devices sent, still encrypted if that was."""

    channel: str
    round: int
    contributors: int
    weight: int
    payload: np.ndarray | list[mpz]


@dataclass(frozen=True)
class Channel:
    """Public terms that devices, aggregator and key holder agree on. Made by `open_channel`."""

    privacy: PrivacySettings
    encoding: Encoding
    cohort: int
    """The most devices in one sum."""
    minimum: int
    """The fewest whose sum is opened."""
    max_weight: int
    cost: float
    """The share of a device's budget that one release uses; 0 where no noise is added."""
    key: PublicKey | None
    exposures: tuple[str, ...] = ()
    """For the privacy statement: what else the way of holding its rounds gives away."""
    levels: int = 1
    """Where the server weights updates by their staleness, the weight of a fresh one."""

    @property
    def name(self) -> str:
        return self.encoding.name

    @property
    def size(self) -> int:
        return self.encoding.size

    @property
    def encrypted(self) -> bool:
        """Whether devices pay for encryption, be it real or simulated."""
        return self.privacy.encryption != "none"

    @property
    def homomorphic(self) -> bool:
        return self.privacy.encryption == "paillier"

    @property
    def packing(self) -> Packing:
        """Codes are bounded, noise and all, so this holds a full cohort at the largest code and weight."""
        largest_sum = self.cohort * self.max_weight * self.levels * 2 * self.encoding.zero
        return Packing(self.size, largest_sum, self.privacy.key_bits)

    @property
    def bytes_up(self) -> int:
        """Bytes in one device's release."""
        return self.bytes_of_sum if self.encrypted else -(-self.size * self.encoding.bits // 8)

    @property
    def bytes_of_sum(self) -> int:
        """Bytes in a message whose values have room for the whole cohort's."""
        return self.packing.ciphertext_bytes if self.homomorphic else -(-self.size * self.packing.slot_bits // 8)

    @property
    def seal_macs(self) -> int:
        """Multiply-accumulates that one device spends on a release."""
        per_value = ENCODING_MACS + self.encoding.rotated * 2 * self.size.bit_length()
        encrypting = self.homomorphic * self.packing.plaintexts * encryption_macs(self.privacy.key_bits)
        return self.size * per_value + encrypting

    def noise_sd(self, contributors: int) -> float:
        """The standard deviation of the privacy noise in each value of a sum over `contributors` devices."""
        return self.encoding.noise * math.sqrt(contributors * (2 if self.encoding.laplace else 1))

    def seal(self, vectors: np.ndarray, devices: np.ndarray, round: int, weights: np.ndarray | None = None) -> Sealed:
        """Clip, add noise to, quantise and encrypt the `vectors` (k, size) of `devices` (k,).

        `weights` (k,) are held to between 1 and `max_weight`.
        """
        devices = np.asarray(devices)
        if np.shape(vectors) != (len(devices), self.size):
            raise ValueError(f"'{self.name}' takes vectors of shape {len(devices), self.size}, not {np.shape(vectors)}")
        weights = np.clip(np.ones(len(devices)) if weights is None else weights, 1, self.max_weight).astype(np.int64)
        codes = self.encoding.encode(vectors, devices, round)
        if self.key is None:
            return Sealed(self.name, round, devices, weights, codes)
        packing = self.packing
        ciphertexts = [self.key.encrypt(packing.pack(row * weight)) for row, weight in zip(codes, weights, strict=True)]
        return Sealed(self.name, round, devices, weights, ciphertexts)

    def mean(self, opened: np.ndarray, total: Total) -> np.ndarray:
        """The mean vector from an opened sum. Under noise the divisor is the invited cohort, whoever came."""
        return opened / (self.cohort if self.cost or self.levels > 1 else total.weight)
