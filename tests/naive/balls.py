import math


def holding(balls, rows):
    leaves = []
    for row in rows:
        node = 1
        while node < len(balls.centres):
            node = 2 * node + int(row[balls.axes[node]] >= balls.cuts[node])
        leaf = node - len(balls.centres)
        leaves.append(leaf if math.dist(row, balls.centres[leaf]) < balls.radii[leaf] else -1)
    return leaves
