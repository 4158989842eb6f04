"""Latitude and longitude as points on a sphere, where the straight distance rises with the distance over ground."""

import numpy as np
from scipy.special import cosdg, sindg


def on_sphere(X: np.ndarray) -> np.ndarray:
    if X.shape[1] != 2:
        raise ValueError(f'metric="haversine" needs two columns, latitude and longitude, but X has {X.shape[1]}.')
    latitudes, longitudes = X.astype(np.float64).T
    for name, degrees, limit in (("latitude", latitudes, 90), ("longitude", longitudes, 360)):
        if np.abs(degrees).max() > limit:
            row = np.argmax(np.abs(degrees) > limit)
            found = f"row {row} has {name} {degrees[row]:g}"
            raise ValueError(f'metric="haversine" needs latitude, then longitude, in degrees, but {found}.')
    ring = cosdg(latitudes)
    return np.column_stack((ring * cosdg(longitudes), ring * sindg(longitudes), sindg(latitudes)))
