"""Tables larger than memory, and clusters. Dask is imported only when a function needs it."""

from typing import TYPE_CHECKING

from interplay.runtime.lazy import lazy_names

_HOMES = {
    "find_coefficients_dask": "search",
    "fit_dask": "frames",
    "fit_file": "streaming",
    "predict_dask": "frames",
    "predict_file": "prediction",
}

if TYPE_CHECKING:
    from interplay.scaling.frames import fit_dask as fit_dask
    from interplay.scaling.frames import predict_dask as predict_dask
    from interplay.scaling.prediction import predict_file as predict_file
    from interplay.scaling.search import find_coefficients_dask as find_coefficients_dask
    from interplay.scaling.streaming import fit_file as fit_file
else:
    __all__ = sorted(_HOMES)
    __getattr__ = lazy_names(__name__, _HOMES)
