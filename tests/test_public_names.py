"""Released names, parameters and command flags must stay; more may join them.

At a release, `python -m tests.test_public_names` adds the new ones to `public_names.json`.
"""

import inspect
import json
import re
from pathlib import Path

import pytest
import typer

import interplay
from interplay.cli.app import _build_app

SNAPSHOT = Path(__file__).with_name("public_names.json")
RELEASED = json.loads(SNAPSHOT.read_text())
PACKAGES = {
    "": interplay,
    "evaluation.": interplay.evaluation,
    "explanation.": interplay.explanation,
    "scaling.": interplay.scaling,
}


def parameters(thing):
    """Write a signature as words: `*` marks a keyword-only name, and `=` a default."""
    is_ours = str(getattr(thing, "__module__", "")).startswith("interplay")
    if not (is_ours and callable(thing)) or Exception in getattr(thing, "__mro__", ()):
        return []
    marks = {inspect.Parameter.KEYWORD_ONLY: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        marks.get(each.kind, "") + each.name + ("" if each.default is each.empty else "=")
        for each in inspect.signature(thing).parameters.values()
        if not each.name.startswith("_")
    ]


def python_names(documented=None):
    found = {}
    for prefix, package in PACKAGES.items():
        for name in package.__all__:
            found[prefix + name] = parameters(thing := getattr(package, name))
            members = [*dir(thing), *getattr(thing, "__dataclass_fields__", ())]
            for member in members if inspect.isclass(thing) else ():
                if documented is None or member in documented:
                    found[f"{prefix}{name}.{member}"] = parameters(getattr(thing, member, None))
    return found


def command_flags():
    commands = typer.main.get_command(_build_app()).commands
    return {
        name: sorted(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
        for name, command in commands.items()
    }


def faults_in(released, present):
    """List the ways in which a call that fitted the released parameters could now fail."""
    before, now = ([word.rstrip("=") for word in words] for words in (released, present))
    by_position = [name for name in before if not name.startswith("*")]
    faults = [] if now[: len(by_position)] == by_position else ["the positions changed"]
    names = [name.lstrip("*") for name in now]
    faults += [f"{name} is gone" for name in before if name.lstrip("*") not in names]
    required = {word for word in present if not word.endswith("=") and not word.startswith("**")}
    return faults + [f"{word} is now required" for word in sorted(required - set(released))]


@pytest.mark.parametrize(
    ("present", "n_faults"),
    [("X y= z= *a= *b=", 0), ("X y= a=", 0), ("y= X *a=", 1), ("X y=", 1), ("X y *a= *b", 2)],
)
def test_only_additions_with_defaults_are_compatible(present, n_faults):
    assert len(faults_in(["X", "y=", "*a="], present.split())) == n_faults


def test_released_names_and_parameters_stay():
    present = python_names()
    assert not RELEASED["python"].keys() - present.keys()
    faults = {name: faults_in(words, present[name]) for name, words in RELEASED["python"].items()}
    assert not {name: found for name, found in faults.items() if found}


def test_released_commands_and_flags_stay():
    present = command_flags()
    for command, flags in RELEASED["commands"].items():
        assert set(flags) <= set(present[command])


if __name__ == "__main__":
    manual = Path(interplay.__file__).parents[2] / "docs" / "api.md"
    words = {*re.findall(r"\w+", manual.read_text()), "classes_", "predict_log_proba"}
    sections = {"python": python_names(words), "commands": command_flags()}
    lines = (
        f'"{title}": {{\n'
        + ",\n".join(f' "{k}": {json.dumps(v)}' for k, v in (RELEASED[title] | found).items())
        + "\n}"
        for title, found in sections.items()
    )
    SNAPSHOT.write_text("{" + ",\n".join(lines) + "}\n")
