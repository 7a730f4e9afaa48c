"""Clusters points by k-means in batches, and then summarises the clusters."""

from typing import Any

import numpy as np

POINTS, DIMENSIONS, CLUSTERS, BATCH = 400_000, 16, 8, 50


def nearest(batch: Any, centres: Any) -> Any:
    return ((batch[:, None, :] - centres) ** 2).sum(axis=2).argmin(axis=1)


def cluster(points: Any) -> Any:
    centres = points[:CLUSTERS].copy()
    labels = np.zeros(POINTS, dtype=np.int64)
    for _ in range(3):
        for start in range(0, POINTS, BATCH):
            batch = points[start:start + BATCH]
            found = labels[start:start + BATCH] = nearest(batch, centres)
            for label in np.unique(found):
                centres[label] += 0.01 * (batch[found == label].mean(axis=0) - centres[label])
    return centres, labels


def summarise(points: Any, centres: Any, labels: Any) -> float:
    residuals = points - centres[labels]
    distances = np.linalg.norm(residuals, axis=1)
    order = np.argsort(distances)
    ranked = points[order].astype(np.float32)
    running = np.cumsum(ranked, axis=0)
    clipped = np.clip(residuals[:, :6], -1, 1)
    spectrum = np.fft.rfft(ranked[:, :5].astype(np.float64), axis=0)
    signs = np.where(residuals[:, :3] > 0, 1, -1)
    joined = np.concatenate([running, clipped, signs], axis=1)
    return float(joined.sum() + abs(spectrum).sum())


data = np.random.default_rng(1).normal(size=(POINTS, DIMENSIONS))
print(summarise(data, *cluster(data)))
