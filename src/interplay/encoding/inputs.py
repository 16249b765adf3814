"""The Boolean inputs that a learner searches."""

from collections.abc import Mapping

from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.conditions import BooleanInputs, Conditions
from interplay.encoding.frame import ColumnFrame, Frame
from interplay.encoding.inference import Categorical
from interplay.encoding.raw import Numbers
from interplay.encoding.schema import Schema


def learner_inputs(
    schema: Schema, frame: Frame, categorical: Categorical = "auto", threads: int = 1
) -> BooleanInputs:
    """Binarise training rows for a learner, which gains from more inputs than a search does.

    Being missing is an input, and numbers that are categories only because they take few values
    get thresholds as well.
    """
    codes, ordinal = schema.encode(frame, threads), ordinal_columns(schema, frame, categorical)
    conditions = Conditions.choose(schema, codes, ordinal=ordinal, flag_missing=True)
    return BooleanInputs(schema, conditions, codes)


def ordinal_columns(schema: Schema, frame: Frame, categorical: Categorical) -> set[int]:
    """Find the numeric columns that are categories only because they take few values."""
    is_guessed = isinstance(categorical, Mapping) or (
        isinstance(categorical, str) and categorical == "auto"
    )
    chosen = categorical if isinstance(categorical, Mapping) else ()
    return {
        index
        for index, column in enumerate(schema.columns)
        if is_guessed
        and isinstance(column, CategoricalColumn)
        and not (index in chosen or column.name in chosen)
        and (not isinstance(frame, ColumnFrame) or isinstance(frame.column(index), Numbers))
    }
