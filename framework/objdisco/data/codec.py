"""Values to bytes and back, as a safetensors file: arrays, with JSON for the rest. Nothing is pickled."""

import dataclasses
import json
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from objdisco.base.aliases import Array
from objdisco.data.mask_regions import Masks
from objdisco.data.prediction import Detection, Prediction
from objdisco.data.regions import Discs, Segments
from objdisco.data.topics import Topics, TopicSet

_TREE = "json"
# The only classes that reading can construct.
_RECORD_TYPES: dict[str, Any] = {
    cls.__name__: cls for cls in (Discs, Segments, Masks, Topics, TopicSet, Detection, Prediction)
}


def dumps(value: Any) -> bytes:
    """Raises TypeError for a value that is not plain data."""
    arrays: dict[str, Array] = {}
    records = tuple(_RECORD_TYPES.values())

    def flatten(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if isinstance(item, list):
            return [flatten(element) for element in item]
        if isinstance(item, tuple):
            return {"tuple": flatten(list(item))}
        if isinstance(item, dict) and all(isinstance(key, str) for key in item):
            return {"dict": {key: flatten(element) for key, element in item.items()}}
        if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            arrays[str(len(arrays))] = np.asarray(item, order="C")
            return {"array": str(len(arrays) - 1)}
        if isinstance(item, bytes):
            return {"bytes": flatten(np.frombuffer(item, np.uint8))}
        if getattr(item, "format", None) == "csr":
            return {"csr": flatten([item.data, item.indices, item.indptr, item.shape])}
        if type(item) in records:
            return {type(item).__name__: [flatten(getattr(item, f.name)) for f in dataclasses.fields(item)]}
        raise TypeError(f"a {type(item).__name__} is not an array of numbers or a JSON value")

    tree = json.dumps(flatten(value)).encode()
    return safetensors.save(arrays | {_TREE: np.frombuffer(tree, np.uint8)})


def loads(data: bytes) -> Any:
    arrays = safetensors.load(data)

    def restore(item: Any) -> Any:
        if isinstance(item, list):
            return [restore(element) for element in item]
        if not isinstance(item, dict):
            return item
        ((tag, content),) = item.items()
        match tag:
            case "tuple":
                return tuple(restore(content))
            case "dict":
                return {key: restore(element) for key, element in content.items()}
            case "array":
                return arrays[content]
            case "bytes":
                return restore(content).tobytes()
            case "csr":
                from scipy.sparse import csr_array

                *parts, shape = restore(content)
                return csr_array(tuple(parts), shape=shape)
        return _RECORD_TYPES[tag](*restore(content))

    return restore(json.loads(arrays[_TREE].tobytes()))
