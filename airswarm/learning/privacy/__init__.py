"""Differential privacy and secure aggregation for all that a device releases.

One pipeline: clip, add noise, quantise, encrypt (by Paillier or with pairwise masks), send, add, decrypt.
"""
