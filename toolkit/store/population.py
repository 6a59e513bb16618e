"""A Gaussian fitted to samples, to tell whether a point could be one of them."""

from dataclasses import dataclass

import numpy as np

from toolkit.compute.arrays import Array

_RIDGE = 0.01  # added to each variance, as a share of it


@dataclass(frozen=True)
class Population:
    mean: Array
    precision: Array  # scaled so that the samples' own distances have a root mean square of 1

    @classmethod
    def of(cls, samples: Array) -> "Population":
        covariance = np.cov(samples.T)
        precision = np.linalg.inv(covariance + _RIDGE * np.diag((samples.std(0, float) + 1e-3) ** 2))
        return cls(samples.mean(0), precision / (np.vdot(precision, covariance) + 1e-9))

    def distance(self, point: Array) -> float:
        """Mahalanobis's."""
        offset = point - self.mean
        return float(np.sqrt(np.einsum("i,ij,j", offset, self.precision, offset)))
