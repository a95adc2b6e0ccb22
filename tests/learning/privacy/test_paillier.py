import math
import random
from unittest import mock

import gmpy2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phe import PaillierPrivateKey, PaillierPublicKey

from airswarm.learning.privacy.packing import Packing
from airswarm.learning.privacy.paillier import PublicKey, generate_keys, process_keys


def test_adding_matches_the_worked_example():
    (total,) = PublicKey(17 * 19, base=1).add([84326], [74871])
    assert total == 102511
    assert PaillierPrivateKey(PaillierPublicKey(323), 17, 19).raw_decrypt(int(total)) == 142


@pytest.mark.parametrize("bits", [1024, 2048])
def test_primes_meet_the_fixed_base_conditions(bits):
    public, private = process_keys(bits)
    assert public.n.bit_length() == bits
    assert private.p % 4 == private.q % 4 == 3
    assert math.gcd(private.p - 1, private.q - 1) == 2
    assert math.gcd((private.p - 1) * (private.q - 1) // 4, gmpy2.primorial(100_000)) == 1
    assert private.raw_decrypt(public.base) == 0  # an n-th residue
    assert gmpy2.legendre(public.base, private.p) == gmpy2.legendre(public.base, private.q) == -1


@given(st.integers(0, 2**1023), st.binary(min_size=64, max_size=64))
def test_the_table_gives_the_textbook_ciphertext(plaintext, exponent):
    public, private = process_keys(1024)
    with mock.patch("secrets.token_bytes", return_value=exponent) as draw:
        (ciphertext,) = public.encrypt([plaintext])
    draw.assert_called_once_with(1024 // 2 // 8)
    square = public.n**2
    randomiser = gmpy2.powmod(public.base, int.from_bytes(exponent, "little"), square)
    assert ciphertext == (1 + plaintext * public.n) * randomiser % square
    assert private.raw_decrypt(int(ciphertext)) == plaintext


def test_no_seed_makes_keys_or_ciphertexts_repeat():
    def seeded():
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        return generate_keys(1024)[0].n, *process_keys(1024)[0].encrypt([7, 7])

    assert len({*seeded(), *seeded()}) == 6


@pytest.mark.parametrize(("key_bits", "layout"), [(2048, (89, 113, 57_856)), (3072, (133, 76, 58_368))])
def test_layout_for_a_hundred_sixteen_bit_summands(key_bits, layout):
    packing = Packing(10_000, 100 * (2**16 - 1), key_bits)
    assert (packing.slots, packing.plaintexts, packing.ciphertext_bytes) == layout


@given(st.data(), st.integers(1, 2**63 - 1))
def test_unpacking_undoes_packing(data, largest):
    values = data.draw(st.lists(st.sampled_from([0, largest]) | st.integers(0, largest), min_size=1, max_size=70))
    packing = Packing(len(values), largest, 1024)
    plaintexts = packing.pack(np.array(values))
    assert max(plaintexts) < 2**1023
    assert packing.unpack(plaintexts).tolist() == values
