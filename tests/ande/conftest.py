import pytest

from interplay.ande.counts import filling as counting
from interplay.ande.counts import layout, tally
from interplay.ande.counts import plan as count_plan
from interplay.ande.scoring import products
from interplay.ande.scoring import scorer as scoring

PATHS = {
    "usual": {},
    "logarithms": {(products, "can_multiply"): lambda estimates, order: False},
    "direct": {(scoring, "_STAGE_FLOATS"): 0, (scoring, "_SLAB_FLOATS"): 0},
    "small stages": {
        (scoring, "_STAGE_FLOATS"): 300,
        (scoring, "_PIECE_SETS"): 2,
        (scoring.Scorer, "_break_even"): lambda self, rows: (
            1e9 if rows.removed is None or (rows.removed == 1).all() else 0
        ),
    },
    "bitsets": {
        (count_plan, "_COST_PER_POPCOUNT"): 0,
        (count_plan, "_COST_PER_DERIVED"): 0,
        (count_plan, "_COST_PER_WORD"): 0,
        (counting, "BITSET_ROWS"): 11,
    },
    "pivots": {
        (count_plan, "_COST_PER_POPCOUNT"): 0,
        (count_plan, "_COST_PER_DERIVED"): 0,
        (count_plan, "_COST_PER_WORD"): 1e-9,
        (count_plan, "_COST_PER_PACKED"): 0,
        (count_plan, "_COST_PER_PIVOT_VALUE"): 0,
        (count_plan, "_FEWEST_PIVOT_ROWS"): 0,
        (count_plan, "BITSET_ROWS"): 11,
        (counting, "BITSET_ROWS"): 11,
    },
    "narrow and sparse": {(layout, "_SMALL_MODEL_BYTES"): 0, (layout, "_ALWAYS_DENSE"): 0},
    "zeros omitted": {(tally, "_omits_zeros"): lambda schema: True},
}


@pytest.fixture(params=PATHS, scope="module")
def path(request):
    """Steer small tables down each of the paths that only large ones would take."""
    with pytest.MonkeyPatch.context() as patch:
        for (owner, name), value in PATHS[request.param].items():
            patch.setattr(owner, name, value)
        yield request.param
