"""The default model."""

from typing import Any, ClassVar, Self

from interplay.ande.classifier import AnDEClassifier
from interplay.base.estimator import TableClassifier, atomic
from interplay.base.predictor import Predictor
from interplay.base.protocols import Counter
from interplay.combined.ensemble import fit_ensemble
from interplay.combined.growth import recounted
from interplay.combined.limits import Limits
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.screening import screen
from interplay.encoding.cuts import Binning
from interplay.encoding.inference import Categorical
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples, class_codes
from interplay.losses import log_loss
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.budgets import Deadline, parse_size
from interplay.runtime.errors import require
from interplay.runtime.seeds import read_seed
from interplay.spectral.model import Terms
from interplay.spectral.terms import Term


class InterplayClassifier(TableClassifier):
    """Calibrated probabilities from a raw table, with nothing to tune.

    It counts every row, as AnDE of orders 0, 1 and 2 does. On a bounded sample it also fits the
    columns' additive effects and boosts oblivious trees. Weights fitted to held-out predictions
    blend these parts, and a search of the residual adds any XOR, AND or OR term that they all
    missed. Columns that look like identifiers are left out or pooled, with a warning.

    Only its counts could be updated exactly, so it has no `partial_fit`, `forget` or `merge`; use
    `AnDEClassifier` for those.

    Parameters
    ----------
    categorical : "auto", "all", list or dict
        Which numeric columns are categories; see `AnDEClassifier`.
    schema : Schema or None
        Use these column types and bins instead of inferring them.
    time_limit : float or None
        Seconds to aim for. The table is always encoded and counted; the rest shrinks to fit.
    max_memory : str or int
        The most that the fitted model may take. It uses fewer parents and trees to fit.
    n_jobs : int or None
        Threads; None is one and -1 is every core.
    random_state : int, RandomState or None
        Seeds the sample, the folds and the searches.

    Attributes
    ----------
    schema_ : Schema
        How each column is treated; print it to see.
    terms_ : tuple of Term
        The interactions found in the residual. On most tables the other parts leave none to find.
    left_out_ : tuple of str
        The columns left out as identifiers.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).integers(0, 2, (1000, 20))
    >>> y = X[:, 3] ^ X[:, 5] ^ X[:, 8] ^ X[:, 13] ^ X[:, 19]
    >>> model = InterplayClassifier().fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:])
    1.0
    >>> print(*model.terms_)
    x3 = 1 XOR x5 = 1 XOR x8 = 1 XOR x13 = 1 XOR x19 = 1
    """

    _stored: ClassVar[tuple[str, ...]] = ("predictor_",)
    predictor_: Predictor

    def __init__(
        self,
        *,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        time_limit: float | None = None,
        max_memory: str | int = "2GiB",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.categorical = categorical
        self.schema = schema
        self.time_limit = time_limit
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def schema_(self) -> Schema:  # type: ignore[override]
        """The column types, value sets, bins and classes."""
        return self.predictor_.schema

    @property
    def terms_(self) -> tuple[Term, ...]:
        """The terms found in the residual."""
        terms = self.predictor_.parts.get("terms")
        return terms.model.terms if isinstance(terms, Terms) else ()

    @property
    def left_out_(self) -> tuple[str, ...]:
        """The columns left out as identifiers."""
        return self.schema_.left_out

    @atomic
    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> Self:
        """Learn from a table and its class labels."""
        limits = Limits(Deadline.after(self.time_limit), parse_size(self.max_memory), self._threads)
        seed = read_seed(self.random_state)
        examples = self._read_training(X, y, sample_weight)
        schema, rows = self._encode_screened(examples)
        with one_blas_thread():
            self.predictor_ = fit_ensemble(rows, schema, log_loss, limits, seed)
        return self

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each row's class probabilities."""
        frame = self._read_frame(X)
        return self.predictor_.predict(self.predictor_.read(frame, self._threads), self._threads)

    def _encode_screened(self, examples: Examples) -> tuple[Schema, Rows]:
        labels, frame, weights = examples.labels(), examples.frame, examples.weights
        n_rows = frame.shape[0] if weights is None else weights.sum()
        schema = self._learn_schema(examples, Binning("quantile", 48 if n_rows < 3000 else 128))
        rows = Rows(
            schema.encode(frame, self._threads), class_codes(labels, schema.classes), weights
        )
        return screen(schema, frame, rows)

    def make_counter(self) -> AnDEClassifier:
        """Give an unfitted model that counts as this one does, for a table too large to load."""
        counts = self.predictor_.parts["counts"]
        assert isinstance(counts, BlendedCounts)
        tally = counts.tally
        return AnDEClassifier(
            tally.structure.order,
            schema=tally.schema,
            max_memory=self.max_memory,
            n_jobs=self.n_jobs,
        )

    def adopt_counts(self, counter: Counter) -> None:
        """Take the counts of the whole table in place of those of its sample."""
        assert isinstance(counter, AnDEClassifier)
        self.predictor_ = recounted(self.predictor_, counter._tally)

    def _check_state(self) -> None:
        require(
            isinstance(self.predictor_, Predictor) and self.schema_.classes,
            "The model has no fitted parts.",
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)
