"""Learn from feature interactions in tables, by counting them and by searching for them."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names load on first use, so that `import interplay` costs neither scikit-learn nor Numba.
_HOMES = {
    "AnDEClassifier": "ande.classifier",
    "Binarizer": "encoding.binarizer",
    "Discretizer": "encoding.discretizer",
    "FeatingClassifier": "ande.feating",
    "InputError": "runtime.errors",
    "InterplayClassifier": "combined.classifier",
    "InterplayWarning": "runtime.errors",
    "Schema": "encoding.schema",
    "SpectralClassifier": "spectral.estimators",
    "SpectralRegressor": "spectral.estimators",
    "TANClassifier": "ande.tan",
    "find_coefficients": "spectral.search",
    "inverse_walsh_transform": "spectral.walsh",
    "load": "storage.model_file",
    "read_table": "tables.reader",
    "save": "storage.model_file",
    "walsh_transform": "spectral.walsh",
}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'interplay' has no attribute {name!r}")
        return getattr(import_module(f"interplay.{_HOMES[name]}"), name)
