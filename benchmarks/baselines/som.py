"""The self-organizing map as a user would write it in Numba: plain loops, in single precision.

Both rules skip a node whose pull is below a thousandth, and narrow their neighbourhood as
lexcore's do by default, so that the maps come out alike.
"""

# ruff: noqa: NPY002 (Inside Numba, these functions are its own fast generator.)

import numba
import numpy as np

NEGLIGIBLE = 1e-3


@numba.njit(fastmath=True)
def nearest(row, nodes):
    winner, shortest = 0, np.float32(1e38)
    for node in range(len(nodes)):
        square = np.float32(0)
        for j in range(len(row)):
            gap = row[j] - nodes[node, j]
            square += gap * gap
        if square < shortest:
            winner, shortest = node, square
    return winner


@numba.njit(fastmath=True)
def pull(node, winner, columns, radius):
    down, across = node // columns - winner // columns, node % columns - winner % columns
    return np.exp(-(down * down + across * across) / (2 * radius * radius))


@numba.njit(fastmath=True)
def online(data, rows, columns, epochs, seed):
    np.random.seed(seed)
    nodes = data[np.random.permutation(len(data))[: rows * columns]]
    widest, step = max(rows, columns) / 3, 0
    for _ in range(epochs):
        for index in np.random.permutation(len(data)):
            row, time = data[index], step / (epochs * len(data))
            radius = max(widest * (1 - 6 * time), 0.2 + (0.4 * widest - 0.2) * (1 - time) / 0.9)
            winner = nearest(row, nodes)
            for node in range(len(nodes)):
                share = pull(node, winner, columns, radius)
                if share > NEGLIGIBLE:
                    rate = np.float32(0.5 * (1 - 0.99 * time) * share)
                    for j in range(len(row)):
                        nodes[node, j] += rate * (row[j] - nodes[node, j])
            step += 1
    return nodes


@numba.njit(fastmath=True)
def batch(data, rows, columns, epochs, seed):
    np.random.seed(seed)
    nodes = data[np.random.permutation(len(data))[: rows * columns]]
    first, last = max(rows, columns) / 4, (max(rows, columns) / 5) ** 0.15 / 2
    for epoch in range(epochs):
        sums, counts = np.zeros_like(nodes), np.zeros(len(nodes))
        for index in range(len(data)):
            row = data[index]
            winner = nearest(row, nodes)
            counts[winner] += 1
            for j in range(len(row)):
                sums[winner, j] += row[j]
        radius = first * (last / first) ** (epoch / (epochs - 1))
        for node in range(len(nodes)):
            mean, weight = np.zeros_like(nodes[0]), 0.0
            for winner in range(len(nodes)):
                share = pull(node, winner, columns, radius)
                if share > NEGLIGIBLE:
                    weight += share * counts[winner]
                    for j in range(len(mean)):
                        mean[j] += np.float32(share) * sums[winner, j]
            if weight > 0:
                nodes[node] = mean / weight
    return nodes
