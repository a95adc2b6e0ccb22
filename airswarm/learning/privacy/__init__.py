"""Differential privacy and secure aggregation for all that a device releases.

One pipeline: clip, add noise, quantise, encrypt (Paillier, which is additively homomorphic), send, add, decrypt.
"""
