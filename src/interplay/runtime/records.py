"""Support for frozen dataclasses that cache what they derive."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """Pickles and copies only its fields, leaving each `cached_property` to be derived again."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
