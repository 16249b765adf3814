"""Format 1 to 2: each model's own fitted attributes become one predictor.

The constants that format 1 left in the code are written here, and from here on in the file.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers
from interplay.storage.stored import StoredEstimator, StoredRecord

_COUNTS_M, _COUNTS_FLOOR = 8.0, -12.0
_EQUALS, _ABOVE = 0, 1
# The defaults that were not None, in the estimators that predict.
_DEFAULTS = {
    "basis": ("xor", "and", "or"), "beam_width": 8, "categorical": "auto", "charge": 1.0,
    "combine": "joint", "loss": "auto", "m": 1.0, "max_memory": "2GiB",
    "max_terms": 50, "max_thresholds": 15, "method": "auto", "min_parent_count": 1,
    "missing": "skip", "n": 1, "negations": True, "numeric": "mdl", "random_state": 0,
    "refit": True, "select": False, "smoothing": "m", "strategy": "boost",
}  # fmt: skip


def upgrade(estimator: StoredEstimator) -> StoredEstimator:
    """Rewrite an estimator, which in a pickle may be unfitted or have further attributes."""
    settings, state = estimator.settings, dict(estimator.state)
    if "_ensemble" in state:
        state["predictor_"] = _default_model(state.pop("_ensemble"))
    elif "_tally" in state:
        state.pop("_cache", None)
        fitted = {name: state.pop(f"_{name}", None) for name in ("selection", "log_weights")}
        state["predictor_"] = _counting_model(estimator.tag, settings, state.pop("_tally"), fitted)
    elif "model_" in state:
        fields = (state.pop(name) for name in ("schema_", "conditions_", "model_", "_shares"))
        state["predictor_"] = _spectral_model(settings["loss"], *fields)
    chosen = (name for name, value in settings.items() if repr(value) != repr(_DEFAULTS.get(name)))
    return replace(estimator, state=state, chosen=tuple(chosen))


def _spectral_model(
    loss: str, schema: StoredRecord, conditions: StoredRecord, model: StoredRecord, shares: Floats
) -> StoredRecord:
    scale = 2.0 if schema["classes"] and loss == "squared" else 1.0
    terms = _record("terms", model=model, flags=_flags(model, conditions, schema, schema))
    terms.fields["scale"] = scale
    return _predictor(schema, np.zeros(len(schema["classes"]) or 1), {"terms": terms}, shares)


def _counting_model(
    tag: str, settings: dict[str, Any], tally: StoredRecord, fitted: dict[str, Any]
) -> StoredRecord:
    smoothing = _record(
        "smoothing",
        method=settings["smoothing"],
        m=settings["m"],
        min_parent_count=settings.get("min_parent_count", 0),
        missing_is_value=settings["missing"] == "value",
    )
    if tag == "tan":
        part = _record("tree_augmented", tally=tally, smoothing=smoothing)
    else:
        scoring = {name: settings[name] for name in ("n", "combine", "weighting", "subsumption")}
        part = _record("averaged", tally=tally, smoothing=smoothing, **scoring, **fitted)
    intercept = np.zeros(len(tally["schema"]["classes"]))
    return _predictor(tally["schema"], intercept, {"counts": part}, _counted_shares(tally))


def _counted_shares(tally: StoredRecord) -> Floats:
    """Read the tables of single columns, which come first among the dense and the listed ones."""
    counts, layout = tally["counts"], tally["counts"]["layout"]
    k, dense, keys = layout["n_classes"], counts["dense"], counts["keys"]
    dense_start, listed_start, shares = k, len(dense), []
    for index, n_codes in enumerate(_sizes(tally["schema"])):
        length = int(layout["sizes"][index]) * k
        if length <= layout["dense_limit"]:
            places, found = np.arange(length), dense[dense_start : dense_start + length]
            dense_start += length
        else:
            own = slice(*np.searchsorted(keys, [listed_start, listed_start + length]))
            places, found = keys[own] - listed_start, counts["values"][own]
            listed_start += length
        totals = np.bincount(places // k, found, n_codes).astype(float)
        if layout["zero_codes"] is not None:
            totals[layout["zero_codes"][index]] = max(dense[:k].sum(dtype=float) - totals.sum(), 0)
        totals[-1] += not totals.any()
        shares.append(totals / totals.sum())
    return np.concatenate(shares)


def _default_model(ensemble: StoredRecord) -> StoredRecord:
    """Lay out for the whole table what was learned from a sample, which may have lacked values.

    Such a category acted as a missing cell, and such a class as the sample's rarest.
    """
    tally, schema = ensemble["counted"]["tally"], ensemble["counted"]["fine"]
    searched, weights = ensemble["searched"], ensemble["order_weights"]
    sample = searched["schema"]
    position = {label: y for y, label in enumerate(sample["classes"])}
    sources = np.array([position.get(label, -1) for label in schema["classes"]])
    log_totals = np.log(tally["counts"]["dense"][: len(sources)].astype(float) + 0.5)
    known_totals = log_totals[sources >= 0]
    sources[sources < 0] = known_totals.argmin()
    shifts = (log_totals - known_totals[sources]) * max(0, 1 - weights.sum())
    ends = np.cumsum(_sizes(sample))
    missing_places = np.repeat(ends - 1, _sizes(schema) - _sizes(sample))
    counts = _record(
        "blended_counts",
        tally=tally,
        coarse_codes=_coarse_codes(schema, tally["schema"]),
        m=_COUNTS_M,
        floor=_COUNTS_FLOOR,
        weights=weights,
    )
    parts = {"counts": counts}
    if len(position) > 1:  # With one class, the sample's parts added the same to every score.
        effects = searched["additive"]["effects"]
        effects = np.insert(effects, missing_places, effects[missing_places], axis=0)
        parts["effects"] = _record("effects", table=_outputs(effects, sources))
        if len(searched["grids"]["values"]):
            parts["trees"] = _trees(searched["grids"], schema, sources)
        parts["terms"] = _residual_terms(searched, schema, sources)
    intercept = searched["additive"]["intercept"][sources] + shifts
    return _predictor(schema, intercept, parts, np.insert(searched["shares"], missing_places, 0))


def _trees(grids: StoredRecord, schema: StoredRecord, sources: Integers) -> StoredRecord:
    features = grids["features"]
    tables = np.split(features["table"], features["starts"][1:-1])
    values = _outputs(grids["values"].transpose(0, 2, 1), sources).transpose(0, 2, 1)
    return _record(
        "trees",
        features=_recoding(features["columns"], tables, schema),
        is_ordered=features["is_ordered"],
        splits=grids["conditions"],
        cuts=grids["cuts"],
        values=np.ascontiguousarray(values),
    )


def _residual_terms(
    searched: StoredRecord, schema: StoredRecord, sources: Integers
) -> StoredRecord:
    model = searched["terms"]
    terms = tuple(
        _with(term, weights=tuple(_outputs(np.array(term["weights"]), sources).tolist()))
        for term in model["terms"]
    )
    return _record(
        "terms",
        model=_with(model, terms=terms, intercept=_outputs(model["intercept"], sources)),
        flags=_flags(model, searched["conditions"], searched["schema"], schema),
        scale=1.0,
    )


def _outputs(scores: Array, sources: Integers) -> Array:
    """Give a last axis for the table's classes, of which two share one output: the log-odds."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    scores = scores[..., sources]
    return np.ascontiguousarray(scores[..., 1:] - scores[..., :1] if len(sources) == 2 else scores)


def _flags(
    model: StoredRecord, conditions: StoredRecord, sample: StoredRecord, schema: StoredRecord
) -> StoredRecord:
    """Tabulate the conditions that the terms use."""
    inputs = sorted({index for term in model["terms"] for index in term["inputs"]})
    columns, relations, codes = (
        conditions[key][inputs] for key in ("columns", "relations", "codes")
    )
    tables = map(_truth_table, (sample["columns"][j] for j in columns), relations, codes)
    return _recoding(columns, tables, schema)


def _truth_table(column: StoredRecord, relation: int, code: int) -> Array:
    values = column.fields.get("values", range(_n_codes(column) - 1))
    if relation == _EQUALS:
        return np.asarray(np.arange(len(values) + 1) == code)
    keys = [(isinstance(value, str), value) for value in values]
    meets = [key > keys[code] if relation == _ABOVE else key < keys[code] for key in keys]
    return np.array([*meets, False])


def _recoding(columns: Integers, tables: Iterable[Array], schema: StoredRecord) -> StoredRecord:
    sizes = _sizes(schema)[columns]
    grown = [table.take(np.arange(n), mode="clip") for table, n in zip(tables, sizes, strict=True)]
    return _record(
        "recoding",
        columns=columns.astype(np.int64),
        starts=np.append(0, np.cumsum(sizes)),
        table=np.concatenate([np.zeros(0), *grown]).astype(np.uint8),
    )


def _coarse_codes(fine: StoredRecord, coarse: StoredRecord) -> Array:
    codes: list[int] = []
    for ours, theirs in zip(fine["columns"], coarse["columns"], strict=True):
        if ours.tag == "numeric_column":
            kept = set(theirs["edges"])
            codes += [0, *np.cumsum([edge in kept for edge in ours["edges"]]), len(kept) + 1]
        else:
            codes += range(_n_codes(ours))
    return np.array(codes, np.uint8 if _sizes(coarse).max() <= 255 else np.uint32)


def _sizes(schema: StoredRecord) -> Integers:
    return np.array([_n_codes(column) for column in schema["columns"]], np.int64)


def _n_codes(column: StoredRecord) -> int:
    """Count a column's codes, that for missing included."""
    return len(column["edges"]) + 2 if column.tag == "numeric_column" else len(column["values"]) + 1


def _predictor(
    schema: StoredRecord, intercept: Floats, parts: dict[str, StoredRecord], shares: Floats
) -> StoredRecord:
    link = "softmax" if schema["classes"] else "identity"
    return _record(
        "predictor", schema=schema, link=link, intercept=intercept, parts=parts, shares=shares
    )


def _record(tag: str, /, **fields: Any) -> StoredRecord:
    return StoredRecord(tag, fields)


def _with(record: StoredRecord, /, **fields: Any) -> StoredRecord:
    return StoredRecord(record.tag, record.fields | fields)
