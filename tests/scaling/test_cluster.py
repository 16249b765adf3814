"""On a real cluster of two worker processes, on loopback."""

import itertools
import os
import signal

import numpy as np
import pytest

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayWarning,
    find_coefficients,
    load,
    read_table,
)
from interplay.cli import main
from interplay.combined.large.shards import map_all
from interplay.scaling import find_coefficients_dask, fit_dask, fit_file, predict_dask, search
from interplay.scaling.cluster import cluster_client
from interplay.scaling.shards import DaskShards
from interplay.spectral.search.problem import Problem
from interplay.tables import reader
from tests.combined.test_long_tables import shops

dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client():
    with cluster_client(2, None) as client:
        yield client


def partitioned(frame, cuts):
    pieces = [frame[a:b] for a, b in itertools.pairwise([0, *cuts, len(frame)])]
    return dd.from_map(lambda i: pieces[i], range(len(pieces)), meta=frame[:0])


def test_nothing_listens_beyond_loopback(client):
    import psutil

    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [c for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert len(sockets) >= 4
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


@pytest.mark.parametrize("cuts", [[], [0, 1, 1, 2999, 3000], range(200, 3000, 200)])
def test_any_partitioning_gives_the_counts_of_one_fit(
    client, sorted_frame, assert_counts_all, cuts
):
    settings = {"weight": "times", "sample_rows": 200, "client": client}
    model = fit_dask(AnDEClassifier(2), partitioned(sorted_frame, cuts), "label", **settings)
    assert_counts_all(model, sorted_frame, "times")
    whole = fit_dask(AnDEClassifier(2), partitioned(sorted_frame, []), "label", **settings)
    assert model.schema_.columns[0] == whole.schema_.columns[0]


def test_some_columns_of_a_parquet_folder_are_counted_whole(
    client, sorted_frame, assert_counts_all, tmp_path
):
    padded = sorted_frame.assign(**{f"unused{i}": 0.5 for i in range(20)})
    dd.from_pandas(padded, npartitions=8).to_parquet(tmp_path)
    columns = ["size", "doors", "label"]
    frame = dd.read_parquet(tmp_path)[columns]
    model = fit_dask(AnDEClassifier(), frame, "label", sample_rows=500, client=client)
    assert_counts_all(model, sorted_frame[columns])
    assert read_table(tmp_path).column_names == list(padded)


def test_workers_with_another_version_are_refused_by_name(client, sorted_frame, monkeypatch):
    monkeypatch.setattr("interplay.__version__", "99.0")
    worker = min(client.nthreads())
    with pytest.raises(InputError, match=f"interplay as here, 99.0, but .*{worker} has"):
        fit_dask(AnDEClassifier(), partitioned(sorted_frame, []), "label", client=client)


def test_the_default_model_does_not_depend_on_the_partitioning(client, sorted_frame):
    """Labels with no noise would be boosted for as many rounds as are allowed."""
    noisy = sorted_frame.assign(label=sorted_frame.label.where(sorted_frame.index % 3 > 0, "car"))
    whole, split = (
        fit_dask(InterplayClassifier(), frame, "label", sample_rows=300, client=client)
        for frame in (partitioned(noisy, cuts) for cuts in ([], [0, 900, 2999]))
    )
    X = sorted_frame.drop(columns="label")
    assert "limo" in split.classes_
    np.testing.assert_allclose(split.predict_proba(X), whole.predict_proba(X), atol=1e-9)


def test_each_worker_boosts_on_as_many_rows_as_max_memory_holds(client, tmp_path, monkeypatch):
    X, y, _ = shops(30_000)
    X.assign(y=y).to_parquet(path := tmp_path / "rows.parquet")
    settings = {"target": "y", "sample_rows": 1000}
    with pytest.warns(InterplayWarning, match="no room for all"):
        alone = fit_file(InterplayClassifier(max_memory="800KiB"), path, **settings)
    holders, update = set(), DaskShards.update

    def spy(shards, *arguments):
        update(shards, *arguments)
        holders.update(map_all(shards, lambda *_: os.getpid()))

    monkeypatch.setattr(DaskShards, "update", spy)
    shared = fit_file(InterplayClassifier(max_memory="800KiB"), path, **settings, client=client)
    assert alone.rows_seen_["trees"] < 29_000 < shared.rows_seen_["trees"]
    assert holders == set(client.run(os.getpid).values())


def test_predictions_keep_the_index_and_the_partitions(client, sorted_frame):
    X = sorted_frame.drop(columns="label")
    model = AnDEClassifier().fit(X, sorted_frame.label)
    lazy = predict_dask(model, partitioned(sorted_frame.iloc[:, ::-1], [0, 700]), keep=["label"])
    answers = lazy.compute(scheduler=client)
    assert lazy.npartitions == 3
    assert answers.label.equals(sorted_frame.label.astype(answers.label.dtype))
    assert answers.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(answers.filter(like="p_"), model.predict_proba(X), atol=1e-6)


def test_a_frame_with_missing_labels_or_no_rows_is_refused(client, sorted_frame):
    frame = sorted_frame.assign(label=sorted_frame.label.where(sorted_frame.index != 5))
    with pytest.raises(InputError, match="labels are missing"):
        fit_dask(AnDEClassifier(), partitioned(frame, [9]), "label", sample_rows=9, client=client)
    with pytest.raises(InputError, match="no rows"):
        fit_dask(AnDEClassifier(), partitioned(frame[:0], []), "label", client=client)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_workers_share_out_one_file(
    client, sorted_frame, assert_counts_all, tmp_path, monkeypatch, kind
):
    monkeypatch.setattr(reader, "_SHARE_BYTES", 1000)
    options = {"row_group_size": 700} if kind == "parquet" else {}
    getattr(sorted_frame, f"to_{kind}")(tmp_path / "t", index=False, **options)
    model = fit_file(AnDEClassifier(2), tmp_path / "t", "label", sample_rows=200, client=client)
    assert_counts_all(model, sorted_frame)
    alone = fit_file(AnDEClassifier(2), tmp_path / "t", "label", sample_rows=200)
    assert model.schema_.columns[0] == alone.schema_.columns[0]


@pytest.mark.parametrize("flag", ["--scheduler", "--workers"])
def test_the_command_joins_or_starts_a_cluster(
    client, sorted_frame, assert_counts_all, tmp_path, monkeypatch, flag
):
    monkeypatch.chdir(tmp_path)
    sorted_frame[:1000].to_csv("a.csv", index=False)
    sorted_frame[1000:].to_csv("b.csv", index=False)
    value = client.scheduler.address if flag == "--scheduler" else "1"
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "*.csv", "-t", "label", "-n", "2", "-o", "m", flag, value])
    assert_counts_all(load("m"), sorted_frame)


@pytest.mark.parametrize("limits", [{}, {"min_order": 2, "max_order": 3}, {"min_order": 0}])
@pytest.mark.parametrize("basis", ["xor", "and", "or"])
def test_a_split_search_proves_the_local_optimum(client, monkeypatch, basis, limits):
    monkeypatch.setattr(search, "_SCOUTING_WORK", 1)
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 2, (300, 16)), rng.normal(size=300)
    settings = {"basis": basis, "top": 3, "center": True, **limits}
    expected = find_coefficients(X, y, **settings)
    found = find_coefficients_dask(X, y, method="branch_and_bound", client=client, **settings)
    assert expected.optimal
    assert found.optimal
    magnitudes = [abs(term.coefficient) for term in expected.terms]
    assert [abs(term.coefficient) for term in found.terms] == pytest.approx(magnitudes)
    assert found.upper_bound == pytest.approx(magnitudes[0])


def test_a_split_search_out_of_time_claims_no_proof(client):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (2000, 200)), rng.normal(size=2000)
    found = find_coefficients_dask(X, y, time_limit=1, client=client)
    assert not found.optimal
    assert found.upper_bound > abs(found.terms[0].coefficient)


@pytest.mark.parametrize(("fewest", "most"), [(0, 7), (1, 1), (2, 3), (7, 7)])
def test_regions_hold_each_term_exactly_once(fewest, most):
    problem = Problem.of("xor", np.zeros((7, 1), np.uint64), np.ones(1), fewest, most)
    regions = search.split(problem, 10)
    for order in range(fewest, most + 1):
        for term in map(set, itertools.combinations(range(7), order)):
            assert sum(term >= {*r.included} and not term & {*r.excluded} for r in regions) == 1


def load_partition(index, frame, folder):
    """Give a partition; its third load is for counting, and over halfway a worker dies."""
    with (folder / str(index)).open("a") as log:
        log.write("x")
    loads = (folder / str(index)).read_text()
    others_counted = sum(path.read_text() == "xxx" for path in folder.iterdir())
    if loads == "xxx" and others_counted >= 6 and not (folder / "killed").exists():
        (folder / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return frame[index * 300 : (index + 1) * 300]


def test_a_worker_killed_in_mid_fit_loses_nothing_and_doubles_nothing(
    client, sorted_frame, assert_counts_all, tmp_path
):
    workers = set(client.run(os.getpid).values())
    frame = dd.from_map(
        load_partition, range(10), frame=sorted_frame, folder=tmp_path, meta=sorted_frame[:0]
    )
    model = fit_dask(AnDEClassifier(2), frame, "label", sample_rows=200, client=client)
    assert not workers <= set(client.run(os.getpid).values())
    assert_counts_all(model, sorted_frame)
