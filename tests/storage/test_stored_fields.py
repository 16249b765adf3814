"""A tag or a field that a file may hold cannot go without an upgrade; a new field needs a default.

`stored_fields.json` lists them, with `=` after a field that has a default. At a release,
`python -m tests.storage.test_stored_fields` brings it up to date.
"""

import dataclasses
import inspect
import json
from pathlib import Path

from interplay.storage.registry import CLASSES, class_of

SNAPSHOT = Path(__file__).with_name("stored_fields.json")


def fields_of(cls):
    parameters = inspect.signature(cls).parameters.values()
    words = [each.name + ("" if each.default is each.empty else "=") for each in parameters]
    return words if dataclasses.is_dataclass(cls) else [*words, *cls._stored]


def test_stored_tags_and_fields_stay_and_new_fields_have_defaults():
    for tag, listed in json.loads(SNAPSHOT.read_text()).items():
        assert tag in CLASSES
        present = fields_of(class_of(tag))
        assert {word.rstrip("=") for word in listed} <= {word.rstrip("=") for word in present}, tag
        assert {word for word in present if not word.endswith("=")} <= set(listed), tag


if __name__ == "__main__":
    lines = (f' "{tag}": {json.dumps(fields_of(class_of(tag)))}' for tag in CLASSES)
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
