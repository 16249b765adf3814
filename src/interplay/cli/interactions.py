"""``interplay interactions``."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from interplay.cli import options
from interplay.cli.terminal import note, say, say_json
from interplay.runtime.errors import require
from interplay.runtime.extras import import_extra
from interplay.tables.options import ReadOptions

if TYPE_CHECKING:
    from interplay.interactions.results import InteractionResult

_PICTURES = (".png", ".svg", ".pdf")
_MOST_CELLS_SHOWN = 32


@options.reads_tables
def interactions(
    data: Annotated[
        str, Argument(metavar="DATA", help="A table, as for fit; or a PLINK .bed or .raw file.")
    ],
    reading: ReadOptions,
    target: Annotated[
        str | None,
        Option("--target", "-t", metavar="COL", help="The outcome. PLINK files have their own."),
    ] = None,
    order: Annotated[int, Option(metavar="K", help="The columns in a set.")] = 2,
    adjust: Annotated[
        list[str] | None, Option(metavar="COL", help="Make this a covariate. May be repeated.")
    ] = None,
    covariates: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table of covariates, joined by FID and IID or by its first column. "
            "All are used, unless --adjust names some.",
        ),
    ] = None,
    top: Annotated[int, Option(metavar="K", help="How many sets to give.")] = 20,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="Write a row for each set.")
    ] = None,
    cells: Annotated[
        Path | None, Option(metavar="OUT", help="Write a row for each cell of each set.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the result, as .png, .svg or .pdf.")
    ] = None,
    permutations: Annotated[
        int, Option(metavar="N", help="Adjust p-values by this many null scans, not Bonferroni.")
    ] = 0,
    time_limit: Annotated[float | None, Option(metavar="S", help="Seconds for scanning.")] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    weight: options.Weight = None,
    threads: Annotated[int, Option(metavar="N", help="Threads; -1 is every core.")] = -1,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Test which sets of columns affect a target beyond all their smaller subsets.

    Every pair or triple is scanned; larger sets come from a search. Each gets the statistic of
    nested models, a p-value, and an adjusted one that allows for all the sets tested.
    """
    from interplay.cli.studies import Request
    from interplay.interactions.finder import check_settings, investigate
    from interplay.interactions.ranking import Settings
    from interplay.interactions.screen.scan import Scan
    from interplay.runtime.budgets import Deadline
    from interplay.runtime.seeds import read_seed
    from interplay.runtime.threads import thread_count
    from interplay.scaling.cluster import cluster_client
    from interplay.scaling.interactions import scan_on_cluster

    check_settings(order, top, permutations)
    Deadline.after(time_limit)
    settings = partial(Settings, order, top, thread_count(threads), read_seed(seed))
    request = Request(
        data=data,
        reading=reading,
        order=order,
        target=target,
        covariates=covariates,
        weight=weight,
        adjust=adjust or [],
        ignore=ignore or [],
        categorical=categorical or [],
        numeric=numeric or [],
    )
    _check_outputs([path for path in (output, cells) if path], plot, request.files())
    study = request.study()
    with cluster_client(workers, scheduler) as client:
        run = Scan.run if client is None else partial(scan_on_cluster, client)
        result = investigate(study, settings(run), permutations, Deadline.after(time_limit))
    _save(result, output, cells, plot)
    if as_json:
        _print_json(result)
    else:
        _print(result)


def _check_outputs(tables: list[Path], plot: Path | None, inputs: list[Path]) -> None:
    from interplay.tables.writer import check_output, check_table_name

    for path in tables:
        check_table_name(path)
    if plot:
        require(plot.suffix.lower() in _PICTURES, f"{plot}: name a .png, .svg or .pdf file.")
        import_extra("matplotlib", "plot")
    paths = [*tables, plot] if plot else tables
    require(len({path.resolve() for path in paths}) == len(paths), "Give each output its own file.")
    for path in paths:
        check_output(path, inputs)


def _save(
    result: "InteractionResult", output: Path | None, cells: Path | None, plot: Path | None
) -> None:
    from interplay.interactions.plots import save_figure
    from interplay.tables.writer import write_tables

    if output:
        result.to_csv(output)
    if cells:
        write_tables([result.all_cells()], cells)
    if plot:
        save_figure(result, plot)
    for path in filter(None, (output, cells, plot)):
        note(f"Saved {path}")


def _print(result: "InteractionResult") -> None:
    """Print the sets, then the cells of the first if it is significant and fits a screen."""
    lines = str(result).splitlines()
    for first in result.interactions[:1]:
        if first.p_adjusted < 0.05 and len(first.cells) <= _MOST_CELLS_SHOWN:
            lines += ["", *str(first.cells).splitlines()]
    for line in lines:
        say(line)


def _print_json(result: "InteractionResult") -> None:
    from dataclasses import asdict

    found = [vars(i) | {"cells": list(map(asdict, i.cells))} for i in result.interactions]
    say_json(vars(result) | {"interactions": found})
