"""Looks at a classic session's plans and expressions, which live in the JVM."""

import sys
from functools import cache
from typing import Any

_PYTHON_WORDS = ("Python", "Pandas", "Arrow")
_PYTHON_CALLS = ("PythonUDF", "PythonUDAF", "PythonUDTF")

names: dict[int, str] = {}
"""By the identity of the JVM's function, since Spark calls every lambda `<lambda>`."""


def note_name(function: Any, name: str) -> None:
    names[_identity(function)] = name


def udf_called_by(expression: Any) -> str | None:
    is_call = expression.nodeName() in _PYTHON_CALLS
    return names.get(_identity(expression.func())) if is_call else None


def is_python_step(label: str) -> bool:
    return any(word in label for word in _PYTHON_WORDS)


def may_call_python(tree: Any) -> bool:
    return any(map(tree.containsPattern, _python_patterns(_view())))


def any_may_call_python(expressions: Any) -> bool:
    return may_call_python(catalyst("expressions.Coalesce")(expressions))  # any parent would do


def items(sequence: Any) -> list[Any]:
    return [sequence.apply(index) for index in range(sequence.size())]


def catalyst(name: str) -> Any:
    return _class(_view(), f"org.apache.spark.sql.catalyst.{name}")


def _identity(value: Any) -> int:
    return int(_identity_hasher(_view())(value))


@cache
def _class(view: Any, name: str) -> Any:
    return getattr(view, name)


@cache
def _identity_hasher(view: Any) -> Any:
    return _class(view, "java.lang.System").identityHashCode


@cache
def _python_patterns(view: Any) -> tuple[object, ...]:
    patterns = _class(view, "org.apache.spark.sql.catalyst.trees.TreePattern")
    return patterns.PYTHON_UDF(), patterns.GENERATOR()  # a UDTF is marked only as the second


def _view() -> Any:
    return sys.modules["pyspark"].SparkContext._jvm
