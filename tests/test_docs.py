"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

import interplay
from interplay.cli import main
from interplay.cli.app import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Run an example and give its output, in a folder that has the tables of the manual."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")

    def run(name):
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    run("loans.py")
    run("cohort.py")
    return run


@pages_with("pycon")
def test_python_sessions_print_what_is_shown(page, example):
    source = "\n".join(blocks(page, "pycon"))
    session = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed


def wording(text):
    """Leave out the numbers, whose last digits depend on the CPU's vector width."""
    return re.sub(r"\d[\d.]*", "0", text).split()


@pages_with("console")
def test_commands_succeed_and_print_what_is_shown(page, example, capsys):
    for step in "".join(blocks(page, "console")).split("$ interplay ")[1:]:
        arguments, _, shown = step.partition("\n")
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(arguments, comments=True))
        printed = capsys.readouterr().out
        assert not shown or wording(printed) == wording(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_reference_pages_name_everything_public():
    api, cli = ((ROOT / "docs" / name).read_text() for name in ("api.md", "cli.md"))
    packages = interplay, interplay.evaluation, interplay.explanation, interplay.scaling
    assert not [name for package in packages for name in package.__all__ if f"`{name}" not in api]
    assert not [command for command in COMMANDS if f"`{command}" not in cli]


def test_deciding_by_costs_is_cheaper(example):
    likeliest, cheapest = re.findall(r"cost of ([\d,]+)", example("risk_table.py"))
    assert int(cheapest.replace(",", "")) < int(likeliest.replace(",", ""))


def test_a_window_follows_a_change_and_forgets_exactly(example):
    *_, last_month, _, verdict = example("monthly_update.py").splitlines()
    _, recent, everything = map(float, last_month.split())
    assert recent < everything
    assert verdict.endswith("True")


def test_the_interaction_is_found(example):
    _, _, first, second, *_ = example("find_interaction.py").splitlines()
    assert re.match(r"gene7 x gene19 x gene33 x gene52 .* [\d.]+e-\d{3} ", first)
    assert float(second.split()[10]) > 0.05


def test_a_black_box_is_explained(example):
    total, change = map(float, re.findall(r"[+-][\d.]+", example("explain_black_box.py"))[-2:])
    assert total == pytest.approx(change, rel=0.05)
