"""Tables larger than memory, and clusters. Dask is imported only when a function needs it."""

from interplay.scaling.frames import fit_dask, predict_dask
from interplay.scaling.prediction import predict_file
from interplay.scaling.search import find_coefficients_dask
from interplay.scaling.streaming import fit_file

__all__ = ["find_coefficients_dask", "fit_dask", "fit_file", "predict_dask", "predict_file"]
