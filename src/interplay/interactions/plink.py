"""Genotypes as PLINK writes them: a .bed file with its .bim and .fam, or a .raw file."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.encoding.columns import CategoricalColumn
from interplay.interactions.study import Columns
from interplay.runtime.arrays import Array
from interplay.runtime.errors import InputError, require
from interplay.runtime.extras import import_extra
from interplay.tables.limits import MAX_CELLS_IN_MEMORY
from interplay.tables.names import match_names, unique_names
from interplay.tables.options import Kind, ReadOptions
from interplay.tables.reader import TableReader, read_table

PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")
MISSING = -9
_BED_START = b"\x6c\x1b\x01"
_MISSING_CALL = 3


@dataclass(frozen=True)
class Genotypes:
    """The variants, and for the same samples a table of FID, IID, SEX and PHENOTYPE."""

    variants: Columns
    samples: pa.Table


def plink_file(location: str) -> Path | None:
    """Give the .bed or .raw file that is meant, by its name or by PLINK's prefix, if any is."""
    path = Path(location)
    if location.lower().removesuffix(".gz").endswith((".bed", ".raw")):
        return path
    bed = Path(f"{location}.bed")
    return bed if bed.is_file() and not path.exists() else None


def read_genotypes(path: Path, order: int, ignore: Collection[str] = ()) -> Genotypes:
    """Read either form, less some variants. `order` decides the bins of dosages in a .raw file."""
    if path.suffix.lower() == ".bed":
        genotypes = _read_bed(path)
    else:
        require(".bed" not in path.suffixes[-2:], f"Unpack {path} first.")
        genotypes = _read_raw(path, order)
    names = [column.name for column in genotypes.variants.columns]
    ignored = set(match_names(list(ignore), names, str(path)))
    kept = [index for index, name in enumerate(names) if name not in ignored]
    return Genotypes(genotypes.variants.select(kept), genotypes.samples)


def without_missing_code(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Make PLINK's -9 a missing value in a column of numbers."""
    if not (pa.types.is_signed_integer(column.type) or pa.types.is_floating(column.type)):
        return column
    return pc.if_else(pc.equal(column, MISSING), None, column)


def _read_bed(path: Path) -> Genotypes:
    bed_reader = import_extra("bed_reader", "genetics")
    with path.open("rb") as file:
        require(
            file.read(3) == _BED_START,
            f"{path} is not a PLINK 1 .bed file in variant order. Write one with plink --make-bed.",
        )
    bim, fam = path.with_suffix(".bim"), path.with_suffix(".fam")
    variants, pedigree = _read_six_fields(bim), _read_six_fields(fam)
    n_variants, n_samples = len(variants), len(pedigree)
    size = len(_BED_START) + n_variants * -(-n_samples // 4)
    require(
        path.stat().st_size == size,
        f"{path} has {path.stat().st_size:,} bytes, but the {n_variants:,} variants of {bim.name} "
        f"and the {n_samples:,} samples of {fam.name} need {size:,}. Do the three belong together?",
    )
    require(
        n_variants * n_samples <= MAX_CELLS_IN_MEMORY,
        f"{path} has over {MAX_CELLS_IN_MEMORY:,} calls, the limit. Prune or filter its variants.",
    )
    with bed_reader.open_bed(path, iid_count=n_samples, sid_count=n_variants) as bed:
        calls: Array = bed.read(dtype="int8", order="F").T.view(np.uint8)
    np.minimum(calls, _MISSING_CALL, out=calls)
    samples = _samples(pedigree.rename_columns(PEDIGREE), fam)
    return Genotypes(Columns(_variant_columns(variants, bim), calls), samples)


def _read_six_fields(path: Path) -> pa.Table:
    require(path.is_file(), f"There is no {path}; a .bed file needs its .bim and .fam beside it.")
    options = ReadOptions(format="csv", separator="space", header=False, skip_rows=0)
    with TableReader(path, options) as reader:
        require(len(reader.names) == 6, f"{path} has {len(reader.names)} fields a line, not 6.")
        return reader.read(reader.names).cells


def _variant_columns(bim: pa.Table, path: Path) -> tuple[CategoricalColumn, ...]:
    """Name each variant, by its position if it has no id; a code counts its first allele."""
    chromosomes, ids, _, positions, firsts, seconds = (field.to_pylist() for field in bim.columns)
    names = [
        f"{chromosome}:{position}" if name == "." else name
        for name, chromosome, position in zip(ids, chromosomes, positions, strict=True)
    ]
    return tuple(
        CategoricalColumn(name, (f"{b}/{b}", f"{a}/{b}", f"{a}/{a}"))
        for name, a, b in zip(unique_names(names, str(path)), firsts, seconds, strict=True)
    )


def _read_raw(path: Path, order: int) -> Genotypes:
    types: dict[str, Kind] = dict.fromkeys(PEDIGREE, "text")
    table = read_table(path, format="csv", separator="space", header=True, types=types)
    # `--recode AD` adds a heterozygote flag, which a test of genotypes covers already.
    names = [name for name in table.column_names if name not in types and not name.endswith("_HET")]
    require(names and len(table), f"{path} has no genotypes.")
    for name in names:
        if not pa.types.is_primitive(table[name].type) and table[name].null_count < len(table):
            raise InputError(f"{path}: column {name!r} holds text, not counts of an allele.")
    variants = Columns.read(table.select(names), None, order=order)
    return Genotypes(variants, _samples(table, path))


def _samples(pedigree: pa.Table, path: Path) -> pa.Table:
    """Give the ids as text, the sex as a category and the phenotype as a number."""
    family, person, sex, phenotype = (
        pedigree[name].cast(pa.string()) for name in ("FID", "IID", "SEX", "PHENOTYPE")
    )
    sex = pa.array(["male", "female"]).take(pc.index_in(sex, pa.array(["1", "2"])))
    try:
        is_absent = pc.is_in(pc.utf8_lower(phenotype), pa.array(["na", "nan", "none", ".", ""]))
        phenotype = pc.if_else(is_absent, None, phenotype).cast(pa.float64())
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path}: a phenotype must be 1 (control), 2 (case), a number or -9. {error}"
        ) from None
    return pa.table(
        {"FID": family, "IID": person, "SEX": sex, "PHENOTYPE": without_missing_code(phenotype)}
    )
