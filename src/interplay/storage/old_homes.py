"""Where the pickles of format 1, which name modules, look for classes that have since moved."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# From a module of that time to the tag of each class. A module that still exists also needs the
# line `__getattr__ = old_names(__name__)`.
OLD_HOMES = {
    "interplay.ande.counts": {"Counts": "counts"},
    "interplay.ande.feating": {
        "FeatingClassifier": "feating",
        "Node": "feating_node",
        "Split": "feating_split",
    },
    "interplay.ande.gaussian": {"Moments": "moments"},
    "interplay.ande.layout": {"Layout": "layout"},
    "interplay.ande.leaf_inputs": {"LeafInputs": "feating_inputs"},
    "interplay.ande.selection": {"Selection": "selection"},
    "interplay.ande.structure": {"Structure": "structure"},
    "interplay.ande.tally": {"Tally": "tally"},
    "interplay.combined.additive": {"Additive": "additive"},
    "interplay.combined.counted": {"Counted": "counted"},
    "interplay.combined.ensemble": {"Ensemble": "ensemble", "Searched": "searched"},
    "interplay.combined.grids": {"Features": "grid_features", "Grids": "grids"},
    "interplay.encoding.binarizer": {"Binarizer": "binarizer"},
    "interplay.encoding.discretizer": {"Discretizer": "discretizer"},
    "interplay.spectral.search": {"SearchResult": "search_result"},
}


def old_names(module: str) -> Callable[[str], type]:
    """Make a `__getattr__` that gives the classes which a module used to have."""

    def find(name: str) -> type:
        if name not in OLD_HOMES[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        from interplay.storage.registry import class_of  # `import interplay` stays light.

        return class_of(OLD_HOMES[module][name])

    return find


class _Importer:
    """Supplies the modules that are gone. Python asks it last, so it hides no real one."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in OLD_HOMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = old_names(module.__name__)


def reopen_old_homes() -> None:
    """Let the old modules be imported."""
    sys.meta_path.append(_Importer())
