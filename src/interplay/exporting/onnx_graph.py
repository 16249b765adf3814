"""A formula as an ONNX graph, in which each vector is a (width, rows) tensor of doubles."""

from itertools import count
from typing import Any

import numpy as np

from interplay import __version__
from interplay.base.program import Program
from interplay.exporting.rules import Listed, Ranges, Rule, rule_of
from interplay.formulas.vectors import (
    Apply,
    Constant,
    Index,
    Input,
    Join,
    Leaves,
    LookUp,
    Pick,
    Rank,
    Reduce,
    Vector,
    in_order,
)
from interplay.runtime.arrays import Array
from interplay.runtime.errors import listing, require
from interplay.runtime.extras import import_extra

MOST_NUMBERS = 2**27  # A gibibyte of doubles; a file cannot pass two.

_OPSETS, _IR_VERSION = {"": 19, "ai.onnx.ml": 4}, 9
_OUTPUTS = ("prediction", "probabilities")
_DOUBLE, _INT64, _BOOL, _STRING = 11, 7, 9, 8  # As `onnx.TensorProto` numbers them.
_OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "maximum": "Max",
    "minimum": "Min", "greater": "Greater", "equal": "Equal", "exp": "Exp", "log": "Log",
    "floor": "Floor",
}  # fmt: skip
_UNITS = {
    "date": "Seconds since 1970, in UTC.",
    "time": "Seconds since midnight.",
    "duration": "Seconds.",
    "boolean": "0 or 1.",
}


def onnx_file(program: Program) -> bytes:
    """Write a model with a (rows, 1) input for each column."""
    onnx, schema = import_extra("onnx", "onnx"), program.schema
    clashes = [repr(name) for name in schema.names if name in ("", *_OUTPUTS)]
    require(not clashes, f"An ONNX input cannot be named {listing(clashes)}; rename the column.")
    graph = _Graph(onnx, schema.names)
    rules = [rule_of(program, index) for index in range(len(schema.columns))]
    cells = {}
    for node in program.inputs:
        if node.kind != "copy":
            read = graph.code if node.kind == "code" else graph.number
            cells[node] = read(rules[node.column])
    results = graph.add("Transpose", graph.averaged(program, cells))
    outputs = graph.outputs(results, np.array(schema.classes))
    inputs = [
        onnx.helper.make_tensor_value_info(
            rule.name,
            _STRING if rule.kind == "text" else _DOUBLE,
            ["rows", 1],
            _UNITS.get(rule.kind, ""),
        )
        for rule in rules
    ]
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "interplay", inputs, outputs, graph.initializers),
        opset_imports=[onnx.helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="interplay",
        producer_version=__version__,
    )
    return bytes(model.SerializeToString())


class _Graph:
    """Gathers nodes. A tensor is known by its name, and none that is made up is a column's."""

    def __init__(self, onnx: Any, columns: tuple[str, ...]) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self._onnx, taken = onnx, set(columns)
        self._names = (name for number in count() if (name := f"t{number}") not in taken)
        self._n_rows = self.add("Shape", columns[0], end=1)

    def add(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        """Add a node whose operands are tensors' names, or constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = name or next(self._names)
        self.nodes.append(self._onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def number(self, rule: Rule) -> str:
        """Give a column's (1, rows) numbers, with zero for a blank."""
        cells = self.add("Reshape", rule.name, [1, -1])
        return self.add("Where", self.add("IsNaN", cells), 0.0, cells)

    def code(self, rule: Rule) -> str:
        """Give a column's (1, rows) codes."""
        cells = self.add("Reshape", rule.name, [1, -1])
        if isinstance(rule, Ranges):
            above = self.add("Greater", cells, np.array(rule.edges or [np.inf], float)[:, None])
            ranks = self.add("ReduceSum", self.add("Cast", above, to=_INT64), [0])
            codes = self.add("Gather", np.array(rule.codes, float), ranks)
        else:
            codes = self.add("Cast", self._listed(cells, rule), to=_DOUBLE)
        if rule.kind == "text":
            return codes
        return self.add("Where", self.add("IsNaN", cells), float(rule.blank), codes)

    def averaged(self, program: Program, cells: dict[Input, str]) -> str:
        """Give the (outputs, rows) results, running a row with gaps once for each stand-in."""
        if program.n_copies == 1:
            return self._formula(program.result, dict(cells.items()), self._n_rows)
        codes = {node.column: name for node, name in cells.items() if node.kind == "code"}
        gapped = self.add("Concat", *(codes[column] for column in program.gaps), axis=0)
        are_gaps = self.add("Equal", gapped, np.array([*program.gaps.values()], float)[:, None])
        has_gaps = self.add("ReduceMax", self.add("Cast", are_gaps, to=_DOUBLE), [0])
        n_copies = self.add("Add", self.add("Mul", has_gaps, program.n_copies - 1.0), 1.0)
        is_run = self.add("Greater", n_copies, np.arange(float(program.n_copies))[:, None])
        runs = self.add("NonZero", is_run)  # Each run's stand-in, and below that its row.
        rows = self.add("Gather", runs, 1)
        values: dict[Vector, str] = {
            node: self.add("Gather", cells[node], rows, axis=1)
            if node in cells
            else self.add("Cast", self.add("Gather", runs, [0]), to=_DOUBLE)
            for node in program.inputs
        }
        results = self._formula(program.result, values, self.add("Shape", rows))
        places = self.add("Expand", rows, self.add("Shape", results))
        zeros = self._stretched(np.zeros(program.result.width), self._n_rows)
        sums = self.add("ScatterElements", zeros, places, results, axis=1, reduction="add")
        return self.add("Div", sums, n_copies)

    def outputs(self, results: str, labels: Array) -> list[Any]:
        """Name the outputs, from (rows, outputs) results."""
        describe = self._onnx.helper.make_tensor_value_info
        if not len(labels):
            return [
                describe(self.add("Reshape", results, [-1], name="prediction"), _DOUBLE, ["rows"])
            ]
        labels = labels.astype(object) if labels.dtype.kind == "U" else labels
        self.add(
            "Gather", labels, self.add("ArgMax", results, axis=1, keepdims=0), name="prediction"
        )
        self.add("Identity", results, name="probabilities")
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(labels.dtype)
        order = f"Of {labels.tolist()!a}, in that order."
        return [
            describe("prediction", kind, ["rows"]),
            describe("probabilities", _DOUBLE, ["rows", len(labels)], order),
        ]

    def _listed(self, cells: str, rule: Listed) -> str:
        codes = rule.codes | ({"": rule.blank} if rule.kind == "text" else {})
        if rule.kind == "boolean":
            codes = {float(word): code for word, code in codes.items() if word in ("0", "1")}
        keys = np.array(list(codes), object if rule.kind == "text" else float)
        from_array = self._onnx.numpy_helper.from_array
        return self.add(
            "LabelEncoder",
            cells,
            domain="ai.onnx.ml",
            keys_tensor=from_array(keys),
            values_tensor=from_array(np.array(list(codes.values()), np.int64)),
            default_tensor=from_array(np.array([rule.unknown], np.int64)),
        )

    def _formula(self, result: Vector, inputs: dict[Vector, str], n_rows: str) -> str:
        """Constants stay one column wide, until they are joined to what varies by row."""
        tensors, varying = dict(inputs), set(inputs)

        def by_row(node: Vector) -> str:
            return tensors[node] if node in varying else self._stretched(tensors[node], n_rows)

        for node in in_order(result):
            if isinstance(node, Join):
                tensors[node] = self.add("Concat", *map(by_row, node.sources), axis=0)
            elif not isinstance(node, Input):
                tensors[node] = self._node(node, *(tensors[source] for source in node.sources))
            if isinstance(node, Join) or varying.intersection(node.sources):
                varying.add(node)
        return by_row(result)

    def _node(self, node: Vector, *sources: str) -> str:
        match node:
            case Constant():
                return self._constant(node.values.astype(float)[:, None])
            case Pick():
                return self.add("Gather", sources[0], node.places)
            case Apply(operation="where"):
                return self.add("Where", self.add("Cast", sources[0], to=_BOOL), *sources[1:])
            case Apply(operation="greater" | "equal"):
                return self.add("Cast", self.add(_OPERATORS[node.operation], *sources), to=_DOUBLE)
            case Apply():
                return self.add(_OPERATORS[node.operation], *sources)
            case Reduce():
                shape = [node.sources[0].width // node.width, node.width, -1]
                operator = "ReduceSum" if node.operation == "add" else "ReduceMax"
                return self.add(operator, self.add("Reshape", sources[0], shape), [0], keepdims=0)
            case Index():
                digits = self.add("Gather", sources[0], node.places.T)
                return self._weighted_sum(digits, node.strides.T[:, :, None])
            case Leaves():
                bins = self.add("Gather", sources[0], node.places.T)
                bits = self._above(bins, node.cuts.T[:, :, None])
                return self._weighted_sum(bits, 1 << np.arange(node.cuts.shape[1])[:, None, None])
            case Rank():
                return self.add("ReduceSum", self._above(sources[0], node.edges[:, None]), [0])
        assert isinstance(node, LookUp)
        n_outputs, lengths = node.tables[0].shape[1], np.array([len(t) for t in node.tables])
        starts = (np.cumsum(lengths) - lengths)[:, None] + np.arange(n_outputs) * lengths.sum()
        lines = self.add("Unsqueeze", self.add("Cast", sources[0], to=_INT64), [1])
        numbers = np.concatenate(node.tables).T.ravel()
        numbers = numbers if numbers.dtype == np.float32 else numbers.astype(float)
        found = self.add("Gather", numbers, self.add("Add", lines, starts[:, :, None]))
        return self.add("Reshape", self.add("Cast", found, to=_DOUBLE), [node.width, -1])

    def _above(self, tensor: str, bounds: Array) -> str:
        return self.add("Cast", self.add("Greater", tensor, bounds.astype(float)), to=_DOUBLE)

    def _weighted_sum(self, tensor: str, weights: Array) -> str:
        return self.add(
            "ReduceSum", self.add("Mul", tensor, weights.astype(float)), [0], keepdims=0
        )

    def _stretched(self, column: str | Array, n_rows: str) -> str:
        column = column if isinstance(column, str) else column[:, None]
        return self.add("Expand", column, self.add("Concat", [1], n_rows, axis=0))

    def _constant(self, values: Any) -> str:
        name = next(self._names)
        self.initializers.append(self._onnx.numpy_helper.from_array(np.array(values), name))
        return name
