"""Find the model to explain, which may be the last step of a scikit-learn pipeline."""

from dataclasses import dataclass, replace
from typing import Any, Self

from interplay.base.model import TableModel
from interplay.base.predictor import Predictor
from interplay.base.protocols import HasPredictor
from interplay.encoding.frame import Frame
from interplay.runtime.arrays import TableLike
from interplay.runtime.errors import InputError


@dataclass(frozen=True)
class Fitted:
    """A model, the pipelines that its rows go through first, and its predictor.

    If those hand the model bare arrays, the predictor's columns have the names that they give.
    """

    model: Any
    before: tuple[Any, ...]
    predictor: Predictor

    @classmethod
    def of(cls, model: Any) -> Self:
        """Refuse a kind of model that cannot be explained."""
        before = []
        while isinstance(getattr(model, "steps", None), list):  # Spares importing scikit-learn.
            if len(model.steps) > 1:
                before.append(model[:-1])
            model = model[-1]
        if isinstance(model, TableModel):
            model._check_fitted()
            if isinstance(model, HasPredictor):
                return cls(model, tuple(before), _named(model.predictor_, before))
        raise InputError(
            "Only interplay's default, AnDE, TAN and spectral models can be explained, alone or at "
            f"the end of a pipeline; got a {type(model).__name__}."
        )

    def frame(self, X: TableLike) -> Frame:
        """Read rows as the model gets them."""
        for pipeline in self.before:
            X = pipeline.transform(X)
        frame: Frame = self.model._read_frame(X)
        return frame


def _named(predictor: Predictor, before: list[Any]) -> Predictor:
    schema, names = predictor.schema, None
    if schema.named or not before:
        return predictor
    try:
        for pipeline in before:
            names = pipeline.get_feature_names_out(names)
    except AttributeError:  # A transformer need not name its outputs.
        return predictor
    assert names is not None
    if len(set(names)) != len(schema.columns):
        return predictor
    columns = (replace(c, name=str(name)) for c, name in zip(schema.columns, names, strict=True))
    return replace(predictor, schema=replace(schema, columns=tuple(columns)))
