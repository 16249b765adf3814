"""Libraries that only an extra installs."""

from importlib import import_module
from types import ModuleType

from interplay.runtime.errors import InputError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        library = module.partition(".")[0]
        raise InputError(f"This needs {library}: pip install 'interplay[{extra}]'") from None
