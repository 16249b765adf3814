"""Assemble what ``interplay interactions`` tests, from a table or PLINK files and covariates."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from interplay.cli.inputs import point_out_scale, read_examples
from interplay.cli.terminal import note
from interplay.interactions.covariates import CovariateFile
from interplay.interactions.plink import plink_file, read_genotypes, without_missing_code
from interplay.interactions.study import Columns, Study, Target
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import InputError, require, warn
from interplay.tables.names import match_names, name_key
from interplay.tables.options import ReadOptions
from interplay.tables.source.files import find_files


@dataclass(frozen=True)
class Request:
    """The command's options on what to read, and the part that each column plays."""

    data: str
    reading: ReadOptions
    order: int
    target: str | None
    covariates: Path | None
    weight: str | None
    adjust: list[str]
    ignore: list[str]
    categorical: list[str]
    numeric: list[str]

    def files(self) -> list[Path]:
        """List the files that will be read, pipes aside."""
        paths = [self.covariates] if self.covariates else []
        if path := plink_file(self.data):
            paths += [path, path.with_suffix(".bim"), path.with_suffix(".fam")]
        elif self.data != "-" and not Path(self.data).is_fifo():  # Finding a pipe would drain it.
            with ExitStack() as stack:
                paths += [file.path for file in find_files(self.data, stack)]
        return [path for path in paths if path.exists()]

    def study(self) -> Study:
        """Read the files."""
        extra = CovariateFile.read(self.covariates, self.categorical) if self.covariates else None
        if path := plink_file(self.data):
            return self._from_genotypes(path, extra)
        return self._from_table(extra)

    def _from_table(self, extra: CovariateFile | None) -> Study:
        if self.target is None:
            raise InputError("Name the column to explain with --target.")
        outside = extra.values.column_names if extra else []
        ids = extra.ids.column_names if extra else []
        rows = read_examples(
            self.data,
            self.target,
            self.reading,
            ignore=_not_among(self.ignore, outside + ids),
            categorical=_not_among(self.categorical, outside) + ids,
            numeric=_not_among(self.numeric, outside),
            weight=self.weight,
        )
        ids = match_names(ids, rows.X.column_names, self.data)
        adjusted = match_names(_not_among(self.adjust, outside), rows.X.column_names, self.data)
        covariates = {name: rows.X[name] for name in adjusted}
        if extra:
            covariates |= self._chosen(extra.joined(rows.X.select(ids)))
        inputs = _not_among(rows.X.column_names, [*ids, *covariates])
        return Study.of(
            self._columns({name: rows.X[name] for name in inputs}, len(rows), rows.weights),
            self._columns(covariates, len(rows), rows.weights),
            self._read_target(pa.chunked_array([rows.y]), self.target),
            rows.weights,
            order=self.order,
        )

    def _from_genotypes(self, path: Path, extra: CovariateFile | None) -> Study:
        require(self.weight is None, "PLINK files have no column for --weight.")
        outside = extra.values.column_names if extra else []
        genotypes = read_genotypes(path, self.order, _not_among(self.ignore, outside))
        samples, variants = genotypes.samples, genotypes.variants
        note(f"{path}: {len(samples):,} samples, {len(variants):,} variants")
        known = {name: samples[name] for name in ("SEX", "PHENOTYPE")}
        covariates = {}
        if extra:
            joined = _joined_to_samples(extra, samples)
            known |= {name: joined[name] for name in joined.column_names}
            covariates = self._chosen(joined)
        where = f"{path} with {extra.path}" if extra else str(path)
        [name] = match_names([self.target or "PHENOTYPE"], list(known), where)
        names = [*known, *(column.name for column in variants.columns)]
        adjusted = match_names(self.adjust, names, where)
        require(name not in adjusted, f"{name!r} cannot be both the target and a covariate.")
        covariates |= {key: known[key] for key in adjusted if key in known}
        covariates = {k: v for k, v in covariates.items() if k not in (name, "PHENOTYPE")}

        target, rows = self._read_phenotype(known[name], name)
        variants, fixed = variants.split([key for key in adjusted if key not in known])
        others = self._columns(covariates, len(samples), None).joined(fixed)
        if len(rows) < len(samples):
            variants, others = variants.take(rows), others.take(rows)
        return Study.of(variants, others, target, None, order=self.order)

    def _chosen(self, table: pa.Table) -> dict[str, pa.ChunkedArray]:
        """Give the columns of the covariate file that --adjust names or, if none, all."""
        names = _not_among(table.column_names, self.ignore)
        unnamed = _not_among(names, self.adjust)
        return {name: table[name] for name in _not_among(names, unnamed) or names}

    def _columns(
        self, columns: dict[str, pa.ChunkedArray], n_rows: int, weights: Floats | None
    ) -> Columns:
        if not columns:
            return Columns((), np.empty((0, n_rows), np.uint8))
        binned = _not_among(list(columns), _not_among(list(columns), self.numeric))
        exceptions: dict[str | int, bool] = dict.fromkeys(binned, False)
        return Columns.read(pa.table(columns), weights, order=self.order, categorical=exceptions)

    def _read_target(self, y: pa.ChunkedArray, name: str) -> Target:
        is_number = not _not_among([name], self.numeric)
        target = Target.read(y, len(y), name, is_number=is_number)
        if target.labels:
            point_out_scale(y, name)
        return target

    def _read_phenotype(self, y: pa.ChunkedArray, name: str) -> tuple[Target, Integers]:
        """Give the target, and the samples that have one. 1, 2 and 0 mean what they do in PLINK."""
        values, is_own = set(y.drop_null().unique().to_pylist()), name == "PHENOTYPE"
        cells = y.to_numpy()
        if (
            values <= {0, 1, 2}
            and (is_own or {1, 2} <= values)
            and _not_among([name], self.numeric)
        ):
            require(
                {1, 2} <= values,
                f"{name} needs both controls (1) and cases (2); 0 and -9 mean missing. Recode it, "
                "or give a column of the --covariates file as --target.",
            )
            rows = np.flatnonzero((cells == 1) | (cells == 2))
            target = Target((cells[rows] == 2).astype(np.intp), ("control", "case"), name)
        else:
            rows = np.flatnonzero(y.is_valid().to_numpy())
            require(len(rows), f"No sample has a value for {name!r}.")
            target = (
                Target.read(y.take(rows), len(rows), name, is_number=True)
                if is_own
                else self._read_target(y.take(rows), name)
            )
        if skipped := len(y) - len(rows):
            warn(f"Skipped {skipped:,} sample{'s' * (skipped > 1)} with no {name!r}.")
        return target, rows


def _joined_to_samples(extra: CovariateFile, samples: pa.Table) -> pa.Table:
    ids = samples.select(extra.ids.column_names if extra.ids.num_columns > 1 else ["IID"])
    require(
        extra.ids.num_columns > 1 or len(ids["IID"].unique()) == len(ids),
        f"Samples of different families share an IID, so {extra.path} needs FID and IID columns.",
    )
    joined = extra.joined(ids)
    return pa.table(list(map(without_missing_code, joined.columns)), joined.column_names)


def _not_among(names: list[str], others: list[str]) -> list[str]:
    keys = set(map(name_key, others))
    return [name for name in names if name_key(name) not in keys]
