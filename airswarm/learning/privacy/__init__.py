"""One pipeline for all that a device releases: clip, add noise, quantise, encrypt, send, add, decrypt."""
