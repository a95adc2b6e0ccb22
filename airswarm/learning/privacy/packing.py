"""Many small integers side by side in one Paillier plaintext."""

from collections.abc import Iterable
from dataclasses import dataclass

import gmpy2
import numpy as np
from gmpy2 import mpz


@dataclass(frozen=True)
class Packing:
    size: int
    """Values in a vector."""
    largest_sum: int
    """The most that one value can add up to. Slots are this wide, so none can spill into the next."""
    key_bits: int

    @property
    def slot_bits(self) -> int:
        return self.largest_sum.bit_length()

    @property
    def slots(self) -> int:
        """Values in a plaintext, which stays a bit shorter than the modulus."""
        return (self.key_bits - 1) // self.slot_bits

    @property
    def plaintexts(self) -> int:
        return -(-self.size // self.slots)

    @property
    def ciphertext_bytes(self) -> int:
        """Bytes of one encrypted vector. A ciphertext is twice as long as the key."""
        return self.plaintexts * self.key_bits // 4

    def pack(self, codes: np.ndarray) -> list[mpz]:
        """The plaintexts that hold `codes` (size,), which are whole and not negative."""
        values, slots = codes.tolist(), self.slots
        return [gmpy2.pack(values[start : start + slots], self.slot_bits) for start in range(0, self.size, slots)]

    def unpack(self, plaintexts: Iterable[int]) -> np.ndarray:
        """The (size,) integers in `plaintexts`."""
        values = np.zeros((self.plaintexts, self.slots), np.int64)
        for row, plaintext in zip(values, plaintexts, strict=True):
            found = gmpy2.unpack(mpz(plaintext), self.slot_bits)  # leaves out leading zeros
            row[: len(found)] = found
        return values.ravel()[: self.size]
