"""Learn from feature interactions in tables, by counting them and by searching for them."""

from importlib import import_module
from typing import TYPE_CHECKING

from interplay.storage.old_homes import reopen_old_homes as _reopen_old_homes

__version__ = "0.2.0"

_reopen_old_homes()

# Names load on first use, so that `import interplay` costs neither scikit-learn nor Numba.
_HOMES = {
    "AnDEClassifier": "ande.classifier",
    "Binarizer": "transformers.binarizer",
    "Discretizer": "transformers.discretizer",
    "FeatingClassifier": "feating.classifier",
    "InputError": "runtime.errors",
    "InterplayClassifier": "combined.classifier",
    "InterplayRegressor": "combined.regressor",
    "InterplayWarning": "runtime.errors",
    "Schema": "encoding.schema",
    "SpectralClassifier": "spectral.estimators",
    "SpectralRegressor": "spectral.estimators",
    "TANClassifier": "ande.tan",
    "explain": "explanation.contributions",
    "export": "exporting.files",
    "find_coefficients": "spectral.search.coefficients",
    "find_interactions": "interactions.finder",
    "inverse_walsh_transform": "spectral.walsh",
    "load": "storage.model_file",
    "read_table": "tables.reader",
    "recover_spectrum": "spectral.queries.recovery",
    "save": "storage.model_file",
    "walsh_transform": "spectral.walsh",
}
_PACKAGES = ("evaluation", "explanation", "scaling")

if TYPE_CHECKING:
    from interplay.ande.classifier import AnDEClassifier as AnDEClassifier
    from interplay.ande.tan import TANClassifier as TANClassifier
    from interplay.combined.classifier import InterplayClassifier as InterplayClassifier
    from interplay.combined.regressor import InterplayRegressor as InterplayRegressor
    from interplay.encoding.schema import Schema as Schema
    from interplay.explanation.contributions import explain as explain
    from interplay.exporting.files import export as export
    from interplay.feating.classifier import FeatingClassifier as FeatingClassifier
    from interplay.interactions.finder import find_interactions as find_interactions
    from interplay.runtime.errors import InputError as InputError
    from interplay.runtime.errors import InterplayWarning as InterplayWarning
    from interplay.spectral.estimators import SpectralClassifier as SpectralClassifier
    from interplay.spectral.estimators import SpectralRegressor as SpectralRegressor
    from interplay.spectral.queries.recovery import recover_spectrum as recover_spectrum
    from interplay.spectral.search.coefficients import find_coefficients as find_coefficients
    from interplay.spectral.walsh import inverse_walsh_transform as inverse_walsh_transform
    from interplay.spectral.walsh import walsh_transform as walsh_transform
    from interplay.storage.model_file import load as load
    from interplay.storage.model_file import save as save
    from interplay.tables.reader import read_table as read_table
    from interplay.transformers.binarizer import Binarizer as Binarizer
    from interplay.transformers.discretizer import Discretizer as Discretizer
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return import_module(f"interplay.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'interplay' has no attribute {name!r}")
        return getattr(import_module(f"interplay.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *_PACKAGES, "__version__"]
