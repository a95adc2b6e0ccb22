"""Secure aggregation by pairwise masks, with recovery from drop-outs (Bonawitz et al., CCS 2017, figure 4).

Device u sends x + PRG(b) + Σ ± PRG(s) over its neighbours, where b is its own seed and each s is agreed with one
neighbour, who takes the other sign. It has shared out both b and the key behind its s. The server may then collect b
for a device whose input came, or the key for one whose input did not, and never both.

This is the variant for an honest but curious server. X25519, HKDF, ChaCha20 and Poly1305 are the `cryptography`
library's, and all randomness comes from the system.
"""

import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from airswarm.learning.privacy import shamir
from airswarm.learning.privacy.keyholder import Refused


class Terms(NamedTuple):
    size: int
    bits: int
    """Sums are taken modulo 2 to this power, at most 64."""
    threshold: int
    """Shares that recover a secret."""
    minimum: int
    """The fewest inputs that devices help to unmask."""

    def reduced(self, values: np.ndarray) -> np.ndarray:
        return values & np.uint64(2**self.bits - 1)


class PublicKeys(NamedTuple):
    sharing: bytes
    masking: bytes


class Participant:
    """One device in one round. Its attribute `keys` and its three methods are its messages, in order."""

    def __init__(self, device: int, terms: Terms) -> None:
        self._id, self._terms = device, terms
        self._sharing, self._masking = X25519PrivateKey.generate(), X25519PrivateKey.generate()
        self._seed = secrets.token_bytes(shamir.SECRET_BYTES)
        self._held: dict[int, bytes] = {}
        """By owner, a share of its seed and then one of its masking key."""
        self.keys = PublicKeys(*(key.public_key().public_bytes_raw() for key in (self._sharing, self._masking)))

    def share(self, neighbours: Mapping[int, PublicKeys]) -> dict[int, bytes]:
        """For each neighbour, shares of this device's two secrets that it alone can read."""
        holders, threshold = [self._id, *neighbours], self._terms.threshold
        seeds, keys = (shamir.split(own, holders, threshold) for own in (self._seed, self._masking.private_bytes_raw()))
        self._neighbours, self._held[self._id] = neighbours, seeds[self._id] + keys[self._id]
        self._lines = {other: ChaCha20Poly1305(_agree(self._sharing, its.sharing)) for other, its in neighbours.items()}
        nonce = _nonce(self._id)
        return {other: line.encrypt(nonce, seeds[other] + keys[other], None) for other, line in self._lines.items()}

    def mask(self, values: np.ndarray, shares: Mapping[int, bytes]) -> np.ndarray:
        """`values` (size,) under its own mask, and one for each neighbour whose `shares` came."""
        terms = self._terms
        if len(shares) + 1 < terms.threshold:
            raise Refused(f"device {self._id} has too few neighbours left to hide among")
        masked = values.astype(np.uint64) + _expand(self._seed, terms)
        for other, sealed in shares.items():
            self._held[other] = self._lines[other].decrypt(_nonce(other), sealed, None)
            masked += _pair_mask(self._id, self._masking, other, self._neighbours[other], terms)
        return terms.reduced(masked)

    def unmask(self, survivors: Collection[int]) -> dict[int, bytes]:
        """By owner, its share of the seed of each of `survivors`, and of the others' keys. It answers once."""
        if len(survivors) < self._terms.minimum:
            raise Refused(f"devices unmask sums over {self._terms.minimum} inputs, not {len(survivors)}")
        held, self._held, cut = self._held, {}, shamir.SHARE_BYTES
        return {owner: both[:cut] if owner in survivors else both[cut:] for owner, both in held.items()}


class Inbox(NamedTuple):
    """All that the server receives in a round, by sender."""

    keys: dict[int, PublicKeys]
    shares: dict[int, dict[int, bytes]]
    inputs: dict[int, np.ndarray]
    unmasking: dict[int, dict[int, bytes]]


def converse(
    inputs: Mapping[int, np.ndarray], graph: Mapping[int, list[int]], answered: Sequence[list[int]], terms: Terms
) -> Inbox:
    """Play the four phases, each with those devices that `answered` it. It ends early if they refuse to go on."""
    advertised, shared, sent, stayed = answered
    devices = {one: Participant(one, terms) for one in advertised}
    inbox = Inbox({one: device.keys for one, device in devices.items()}, {}, {}, {})
    for one in shared:
        inbox.shares[one] = devices[one].share({other: inbox.keys[other] for other in graph[one]})
    try:
        for one in sent:
            forwarded = {other: inbox.shares[other][one] for other in graph[one] if other in inbox.shares}
            inbox.inputs[one] = devices[one].mask(inputs[one], forwarded)
        for one in stayed:
            inbox.unmasking[one] = devices[one].unmask(inbox.inputs.keys())
    except Refused:
        pass
    return inbox


def unmasked_sum(inbox: Inbox, terms: Terms) -> np.ndarray | None:
    """The server's part: the sum (size,) of the inputs that came, or None if some secret has too few shares."""
    collected: dict[int, dict[int, bytes]] = {owner: {} for owner in inbox.shares}
    for holder, shares in inbox.unmasking.items():
        for owner, share in shares.items():
            if len(collected[owner]) < terms.threshold:
                collected[owner][holder] = share
    if not collected or any(len(shares) < terms.threshold for shares in collected.values()):
        return None
    total = np.zeros(terms.size, np.uint64)
    for owner, shares in collected.items():
        secret = shamir.combine(shares)
        if owner in inbox.inputs:
            total += inbox.inputs[owner] - _expand(secret, terms)
            continue
        key = X25519PrivateKey.from_private_bytes(secret)
        for other in inbox.shares[owner].keys() & inbox.inputs.keys():  # the masks that it would have cancelled
            total += _pair_mask(owner, key, other, inbox.keys[other], terms)
    return terms.reduced(total).astype(np.int64)


def _agree(own: X25519PrivateKey, theirs: bytes) -> bytes:
    return HKDF(SHA256(), 32, None, b"airswarm masks").derive(own.exchange(X25519PublicKey.from_public_bytes(theirs)))


def _nonce(sender: int) -> bytes:
    """Each key of a pair seals one message in each direction."""
    return sender.to_bytes(12)


def _pair_mask(one: int, key: X25519PrivateKey, other: int, keys: PublicKeys, terms: Terms) -> np.ndarray:
    mask = _expand(_agree(key, keys.masking), terms)
    return mask if one < other else -mask


def _expand(seed: bytes, terms: Terms) -> np.ndarray:
    """(size,) words of ChaCha20's key stream, uniform in their lowest `bits` bits."""
    width = word_bytes(terms.bits)
    stream = Cipher(algorithms.ChaCha20(seed, bytes(16)), None).encryptor().update(bytes(width * terms.size))
    return np.frombuffer(stream, f"<u{width}").astype(np.uint64)


def word_bytes(bits: int) -> int:
    return 4 if bits <= 32 else 8
