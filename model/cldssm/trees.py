"""States are nested named tuples and dictionaries of arrays. These functions copy, save and restore any of them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cldssm.arrays import Arrays
from cldssm.errors import StateFormatError

Tree = TypeVar("Tree")


def copied(tree: Tree) -> Tree:
    return _mapped(tree, "", lambda _, array: array.copy())


def flattened(tree: object, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    _mapped(tree, prefix, arrays.setdefault)
    return arrays


def nbytes(tree: object) -> int:
    return sum(array.nbytes for array in flattened(tree).values())


def under(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays of one branch, by their names within it."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def refilled(blank: Tree, arrays: Arrays, prefix: str) -> Tree:
    """Kernels do not check their indices, so every array must have exactly the blank's shape and type."""

    def saved(name: str, expected: NDArray[Any]) -> NDArray[Any]:
        array = arrays.get(name)
        if array is None or array.shape != expected.shape or array.dtype != expected.dtype:
            raise StateFormatError(f"the saved state is damaged: {name} does not fit its settings")
        return np.array(array)

    return _mapped(blank, prefix, saved)


def _mapped(tree: Tree, name: str, change: Callable[[str, NDArray[Any]], NDArray[Any]]) -> Tree:
    if isinstance(tree, np.ndarray):
        return cast(Tree, change(name, tree))
    if isinstance(tree, dict):
        return cast(
            Tree, {key: _mapped(branch, f"{name}.{key}" if name else key, change) for key, branch in tree.items()}
        )
    fields = cast(Any, tree)._asdict().items()
    return type(tree)(*(_mapped(branch, f"{name}.{field}", change) for field, branch in fields))
