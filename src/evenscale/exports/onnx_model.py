"""A plan as an ONNX model. It computes in doubles, with only the operators that onnxruntime has for those."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from evenscale.core.plan import Label, Plan
from evenscale.errors import SettingsError, listing, needing_extra
from evenscale.exports.formulas import Formulas, is_numeric, label_type
from evenscale.exports.graph import evaluate
from evenscale.exports.tracing import InexpressibleError, Tracer
from evenscale.kernels.jit import Floats

with needing_extra("onnx"):
    import onnx
    from onnx import TensorProto, compose, helper, numpy_helper, version_converter

_OPERATORS = {
    "truediv": "Div", "lt": "Less", "le": "LessOrEqual", "eq": "Equal", "and_": "And", "or_": "Or", "power": "Pow",
}  # fmt: skip
_ML = "ai.onnx.ml"
_OPSET, _OLDEST_OPSET, _ML_OPSET = 17, 13, 2
_TYPES: dict[str, int] = {"float32": TensorProto.FLOAT, "float64": TensorProto.DOUBLE}


def to_onnx(
    plan: Plan,
    *,
    inverse: bool = False,
    columns: Sequence[str] | None = None,
    dtype: Any = "float64",
    matrix: bool | None = None,
    model: onnx.ModelProto | None = None,
) -> onnx.ModelProto:
    """`matrix` asks for one input with all the columns. `model` is joined behind the scaler, or before its inverse."""
    if (own_type := _TYPES.get(getattr(dtype, "__name__", str(dtype)))) is None:
        raise SettingsError(f"dtype is {dtype!r}. Use 'float64' or 'float32'.")
    formulas = Formulas(plan, Tracer("ONNX", {"text"}), inverse=inverse)
    columns = _default_columns(formulas) if columns is None else columns
    outputs = formulas.outputs(columns)
    texts = [name for name in _text_columns(plan, inverse=inverse) if name in formulas.cells]
    labels = [output for output in outputs if output.formula.op == "label"]
    numbers = [o for o in outputs if o.formula.op != "label" and not (o.formula.op == "column" and o.name in texts)]
    if not numbers and not labels:
        raise InexpressibleError("The scaler has no column of numbers or categories, so a model would have no output.")

    fed_by_model = inverse and model is not None
    matrix = fed_by_model or (not (plan.named or texts) if matrix is None else matrix)
    columns = columns if matrix else [name for name in columns if name in formulas.cells]
    input_type = _joint_type(model.graph.output[0], len(columns)) if model and inverse else own_type
    output_type = _joint_type(model.graph.input[0], len(numbers)) if model and not inverse else own_type
    writer = _Writer(columns)
    if not matrix:
        cells = writer.read_columns(input_type, texts)
    elif texts:
        raise InexpressibleError(
            f"One matrix cannot hold the text of {listing(texts)}. Give each column its own input."
        )
    else:
        cells = writer.read_matrix("evenscale/X" if fed_by_model else "X", input_type)

    whole = formulas.matrix(columns)
    roots = [output.formula for output in numbers] if whole is None else [whole]
    known = {node: cells[name] for name, node in formulas.cells.items()}
    values = evaluate([*roots, *(output.formula for output in labels)], writer, known)
    if numbers:
        result = writer.node("Concat", *values[: len(roots)], axis=1)
        writer.write("unscaled" if inverse else "scaled", result, output_type, len(numbers))
    for output, value in zip(labels, values[len(roots) :], strict=True):
        writer.write(f"{output.name}_label", value, TensorProto.STRING, 1)
    own = writer.model({"evenscale.inputs": columns, "evenscale.outputs": [output.name for output in numbers]})
    return own if model is None else _joined(own, model, inverse=inverse)


def _default_columns(formulas: Formulas) -> list[str]:
    """All of an array. Of a table, what a model can use: identifiers, dates and free text are left out."""
    plan = formulas.plan
    return [
        name for name, column in formulas.by_input.items() if not plan.named or is_numeric(column) or name in plan.by
    ]


def _text_columns(plan: Plan, *, inverse: bool) -> list[str]:
    labels = {} if inverse else {column.name: column.categories for column in plan.columns}
    labels |= dict(zip(plan.by, zip(*plan.groups, strict=True), strict=False))
    return [name for name, own in labels.items() if str in map(label_type, own)]


def _joint_type(joint: onnx.ValueInfoProto, width: int) -> int:
    """The float type of the model's tensor that meets the scaler."""
    tensor = joint.type.tensor_type
    sizes = [size.dim_value for size in tensor.shape.dim]
    if tensor.elem_type not in _TYPES.values() or len(sizes) != 2 or sizes[1] not in (0, width):
        raise SettingsError(
            f"The model's {joint.name!r} is {helper.printable_type(joint.type)}, but the scaler has a matrix of "
            f"{width} columns of floats there. Name the model's columns in `columns`."
        )
    return int(tensor.elem_type)


def _joined(own: onnx.ModelProto, model: onnx.ModelProto, *, inverse: bool) -> onnx.ModelProto:
    """`merge_models` wants the same versions on both sides, and no name twice."""
    if any(not entry.domain and entry.version < _OLDEST_OPSET for entry in model.opset_import):
        model = version_converter.convert_version(model, _OPSET)  # skl2onnx writes the oldest that will do.
    versions = {"": _OPSET} | {entry.domain: entry.version for entry in model.opset_import}
    for entry in own.opset_import[1:]:
        versions[_ML] = max(versions.get(_ML, 0), entry.version)
    taken = {name for node in own.graph.node for name in (*node.input, *node.output)}
    outer = model.graph.input if inverse else model.graph.output
    clash = any(value.name in taken for value in outer)
    theirs = compose.add_prefix(
        model, "model/", rename_edges=True, rename_inputs=clash or not inverse, rename_outputs=clash or inverse
    )
    for part in (own, theirs):
        part.ir_version = max(own.ir_version, model.ir_version)
        del part.opset_import[:]
        part.opset_import.extend(helper.make_opsetid(*entry) for entry in versions.items())
    if {entry.key for entry in own.metadata_props} & {entry.key for entry in model.metadata_props}:
        del own.metadata_props[:]  # The model has a scaler in front already, whose notes describe the inputs.
    first, second = (theirs, own) if inverse else (own, theirs)
    joined = compose.merge_models(first, second, [(first.graph.output[0].name, second.graph.input[0].name)])
    del joined.opset_import[len(versions) :]
    return joined


class _Writer:
    """Its values are the names of tensors."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns, self.taken = columns, set(columns)
        self.numbers = count()
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: dict[tuple[str, tuple[int, ...], bytes], onnx.TensorProto] = {}
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.whole = ""

    def model(self, notes: Mapping[str, Sequence[str]]) -> onnx.ModelProto:
        used, nodes = {value.name for value in self.outputs}, []
        for node in reversed(self.nodes):
            if node.output[0] in used:
                used.update(node.input)
                nodes.append(node)
        tensors = [tensor for tensor in self.tensors.values() if tensor.name in used]
        graph = helper.make_graph(nodes[::-1], "evenscale", self.inputs, self.outputs, tensors)
        opsets = [("", _OPSET), (_ML, _ML_OPSET)][: 1 + any(node.domain for node in nodes)]
        model = helper.make_model_gen_version(
            graph, producer_name="evenscale", opset_imports=[helper.make_opsetid(*entry) for entry in opsets]
        )
        helper.set_model_props(model, {key: json.dumps(list(names)) for key, names in notes.items()})
        return model

    def free_name(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def read_matrix(self, name: str, element: int) -> dict[str, str]:
        self.whole = self._read(name, element, len(self.columns))
        places = enumerate(self.columns)
        return {column: self.node("Gather", self.whole, self.tensor([place]), axis=1) for place, column in places}

    def read_columns(self, element: int, texts: Sequence[str]) -> dict[str, str]:
        cells = {name: self._read(name, TensorProto.STRING if name in texts else element, 1) for name in self.columns}
        self.whole = self.node("Concat", *cells.values(), axis=1)  # Like every node, it is left out unless used.
        return cells

    def _read(self, name: str, element: int, width: int) -> str:
        if not name:
            raise InexpressibleError("An ONNX input needs a name, and a column has none. Rename it before fitting.")
        self.inputs.append(helper.make_tensor_value_info(name, element, ["rows", width]))
        return self.node("Cast", name, to=TensorProto.DOUBLE) if element == TensorProto.FLOAT else name

    def write(self, name: str, value: str, element: int, width: int) -> None:
        name = self.free_name(name)
        self.outputs.append(helper.make_tensor_value_info(name, element, ["rows", width]))
        cast: dict[str, Any] = {"to": element} if element == TensorProto.FLOAT else {}
        self.nodes.append(helper.make_node("Cast" if cast else "Identity", [value], [name], **cast))

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = self.free_name(f"evenscale/{next(self.numbers)}")
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def tensor(self, values: Any) -> str:
        array = np.asarray(values)
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self.tensors:
            self.tensors[key] = numpy_helper.from_array(array, self.free_name(f"evenscale/{next(self.numbers)}"))
        return self.tensors[key].name

    constant = tensor

    def apply(self, op: str, *args: str) -> str:
        return self.node(_OPERATORS.get(op, op.title()), *args)

    def matrix(self) -> str:
        return self.whole

    def position(self) -> str:
        return self.tensor(np.arange(len(self.columns), dtype=np.float64))

    def number(self, cell: str, codes: Sequence[str], flag: bool) -> str:
        return cell

    def fill(self, x: str, value: str) -> str:
        return self.node("Where", self.node("IsNaN", x), value, x)

    def take(self, position: str, table: Floats) -> str:
        return self.node("Gather", self.tensor(table), self.node("Cast", position, to=TensorProto.INT64))

    def recode(self, cell: str, results: Mapping[Label, float], otherwise: str, missing: str) -> str:
        """A tensor of strings has no null, so the empty string stands for one, unless it is a label itself."""
        keys = list(dict.fromkeys([*results, ""]))
        places = self.node(
            "LabelEncoder", cell, domain=_ML, keys_strings=keys, values_int64s=range(len(keys)), default_int64=-1
        )
        ends = [self.node("Reshape", value, self.tensor([1])) for value in (missing, otherwise)]
        return self.node("Gather", self.node("Concat", self.tensor(list(results.values())), *ends, axis=0), places)

    def label(self, code: str, labels: Sequence[Label]) -> str:
        places = self.node("Cast", self.fill(code, self.tensor(-1.0)), to=TensorProto.INT64)
        return self.node(
            "LabelEncoder", places, domain=_ML, keys_int64s=range(len(labels)), values_strings=labels, default_string=""
        )
