"""Packed Paillier against python-paillier one value at a time, both on gmpy2 and the same 2048-bit key."""

import time

import numpy as np
from phe import util

from airswarm.learning.privacy.aggregator import Aggregator
from airswarm.learning.privacy.keyholder import open_channel
from airswarm.learning.privacy.paillier import process_keys
from airswarm.learning.privacy.settings import PrivacySettings

SIZE, REPEATS = 10_000, 5


def timed(work):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def main():
    assert util.HAVE_GMP
    (public, private), keys_s = timed(lambda: process_keys(2048))
    _, table_s = timed(lambda: public.encrypt([0]))
    update = np.random.default_rng(0).normal(0, 0.002, (1, SIZE))
    print("| Method | Values encrypted a second | Times phe | Bytes a value | µs to decrypt a value |")
    print("|---|--:|--:|--:|--:|")

    def phe_rate():
        numbers, seconds = timed(lambda: [private.public_key.encrypt(value) for value in update[0, :20].tolist()])
        return 20 / seconds, timed(lambda: [private.decrypt(number) for number in numbers])[1] / 20

    def packed_row(cohort, bits):
        privacy = PrivacySettings(min_cohort=1e-6)
        channel, key_holder = open_channel(
            privacy, name="bench", seed=0, size=SIZE, clip=0.2, cohort=cohort, releases=10, share=1.0, bits=bits
        )
        aggregator, rates = Aggregator(channel), []
        for device in range(REPEATS):  # taking turns, so that both meet the same load
            sealed, seconds = timed(lambda device=device: channel.seal(update, np.array([device]), 1))
            aggregator.add(sealed)
            rates.append((SIZE / seconds, phe_rate()[0]))
        ours, theirs = np.median(rates, axis=0)
        decrypt_s = timed(lambda: key_holder.open(aggregator.total()))[1] / SIZE
        name = f"packed, {bits} bits, cohort of {cohort:,}"
        return (
            f"| {name} | {ours:,.0f} | {ours / theirs:,.0f} | {channel.bytes_up / SIZE:.2f} | {decrypt_s * 1e6:.0f} |"
        )

    rate, decrypt_s = np.median([phe_rate() for _ in range(REPEATS)], axis=0)
    print(f"| phe, one at a time | {rate:,.0f} | 1 | 512 | {decrypt_s * 1e6:,.0f} |")
    for cohort, bits in ((100, 16), (300, 16), (100_000, 16), (9, 8), (9, 4)):
        print(packed_row(cohort, bits))
    print(
        f"\nPacked times include clipping, noise and rounding. Once a run: keys {keys_s:.2f} s, table {table_s:.2f} s."
    )


if __name__ == "__main__":
    main()
