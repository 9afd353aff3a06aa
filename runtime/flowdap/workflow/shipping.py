"""Carries an operator to a worker that was not forked from the driver."""

import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from types import CodeType
from typing import Any

from flowdap import udfs
from flowdap.workflow.errors import WorkflowError, headline
from flowdap.workflow.operators import Operator
from flowdap.workflow.plan import Stage

_Dumps = Callable[[object], bytes]


def pack(stages: list[Stage], cloudpickle: Any) -> dict[Stage, bytes]:
    """`cloudpickle` is the copy of it that the workers have."""
    dumps = _faithful_dumps(cloudpickle)
    with udfs.shipping():
        classes = _pack_script_classes(dumps)
        return {stage: pickle.dumps((classes, _pack_operator(stage, dumps))) for stage in stages}


def unpack(parcel: bytes) -> Operator:
    classes, packed_operator = pickle.loads(parcel)
    for name, packed_class in classes.items():
        with suppress(Exception):  # if a row needs it after all, that row's error will say so
            setattr(sys.modules["__main__"], name, pickle.loads(packed_class))
    operator: Operator = pickle.loads(packed_operator)
    return operator


def _pack_operator(stage: Stage, dumps: _Dumps) -> bytes:
    try:
        return dumps(stage.work)
    except Exception as error:
        raise WorkflowError(
            f"operator {stage.name!r} cannot be pickled for its workers: {headline(error)}"
        ) from error


def _pack_script_classes(dumps: _Dumps) -> dict[str, bytes]:
    """Rows name their classes, while UDFs carry copies of those that the script defines.

    A worker's `__main__` must hold those same copies, and the classes that importing the script
    does not define: the ones under its `if __name__ == "__main__"`.
    """
    classes = {}
    for name, value in list(vars(sys.modules["__main__"]).items()):
        if isinstance(value, type) and value.__module__ == "__main__":
            with suppress(Exception):
                classes[name] = dumps(value)
    return classes


def _faithful_dumps(cloudpickle: Any) -> _Dumps:
    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        """Keeps two names that cloudpickle drops."""

        def reducer_override(self, value: object) -> Any:
            if isinstance(value, CodeType):  # its file, without which a traceback shows no source
                rebuild, arguments, *rest = self.dispatch_table[CodeType](value)
                arguments = tuple(
                    value.co_filename if type(each) is str and each == "<dynamic-code>" else each
                    for each in arguments
                )
                return rebuild, arguments, *rest
            reduced = super().reducer_override(value)
            match value, reduced:
                case type() as cls, (_, _, (dict() as attributes, _), *_):
                    attributes["__qualname__"] = cls.__qualname__  # how rows name a nested class
            return reduced

    def dumps(value: object) -> bytes:
        Pickler(buffer := io.BytesIO()).dump(value)
        return buffer.getvalue()

    return dumps
