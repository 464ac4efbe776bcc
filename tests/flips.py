"""Damage to a file's bytes."""

import random


def flipped(content, bit):
    damaged = bytearray(content)
    damaged[bit // 8] ^= 1 << bit % 8
    return damaged


def flips(content, count, start=0, stop=None):
    """Copies of `content`, each with one random bit flipped between those bytes."""
    bits = range(8 * start, 8 * (stop or len(content)))
    return (flipped(content, bit) for bit in random.Random(0).sample(bits, count))
