"""Shamir's secret sharing (1979): any `threshold` shares give a secret of 32 bytes, and fewer say nothing of it."""

import math
import secrets
from collections.abc import Iterable, Mapping

import gmpy2

PRIME = gmpy2.mpz(2**256 + 297)  # the first above every secret
SECRET_BYTES, SHARE_BYTES = 32, 33


def split(secret: bytes, holders: Iterable[int], threshold: int) -> dict[int, bytes]:
    """A share for each of the ids `holders`: the value at id + 1 of a random polynomial that is the secret at 0."""
    coefficients = [gmpy2.mpz(secrets.randbelow(int(PRIME))) for _ in range(threshold - 1)] + [int.from_bytes(secret)]
    shares = {}
    for holder in holders:
        value = gmpy2.mpz(0)
        for coefficient in coefficients:  # Horner's rule
            value = value * (holder + 1) + coefficient
        shares[holder] = int(value % PRIME).to_bytes(SHARE_BYTES)
    return shares


def combine(shares: Mapping[int, bytes]) -> bytes:
    """The secret, by Lagrange interpolation at 0. Too few shares give unrelated bytes."""
    places = [holder + 1 for holder in shares]
    everywhere, total = math.prod(places), gmpy2.mpz(0)
    for place, share in zip(places, shares.values(), strict=True):
        spans = place * math.prod([other - place for other in places if other != place])
        total += int.from_bytes(share) * gmpy2.invert(spans, PRIME)
    return int(total * everywhere % PRIME).to_bytes(SHARE_BYTES)[-SECRET_BYTES:]
