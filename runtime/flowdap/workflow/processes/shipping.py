"""Carries an operator to a worker that was not forked from the driver."""

import pickle
import sys
from contextlib import suppress

import cloudpickle

from flowdap import udfs
from flowdap.workflow.errors import WorkflowError, headline
from flowdap.workflow.operators import Operator
from flowdap.workflow.plan import Stage


def pack(stages: list[Stage]) -> dict[Stage, bytes]:
    with udfs.shipping():
        classes = _pack_script_classes()
        return {stage: pickle.dumps((classes, _pack_operator(stage))) for stage in stages}


def unpack(parcel: bytes | bytearray) -> Operator:
    classes, packed_operator = pickle.loads(parcel)
    for name, packed_class in classes.items():
        with suppress(Exception):  # if a row needs it after all, that row's error will say so
            setattr(sys.modules["__main__"], name, pickle.loads(packed_class))
    operator: Operator = pickle.loads(packed_operator)
    return operator


def _pack_operator(stage: Stage) -> bytes:
    try:
        packed: bytes = cloudpickle.dumps(stage.work)
    except Exception as error:
        raise WorkflowError(
            f"operator {stage.name!r} cannot be pickled for its workers: {headline(error)}"
        ) from error
    return packed


def _pack_script_classes() -> dict[str, bytes]:
    """Rows name their classes, while UDFs carry copies of those that the script defines.

    A worker's `__main__` must hold those same copies, and the classes that importing the script
    does not define: the ones under its `if __name__ == "__main__"`.
    """
    classes = {}
    for name, value in list(vars(sys.modules["__main__"]).items()):
        if isinstance(value, type) and value.__module__ == "__main__":
            with suppress(Exception):
                classes[name] = cloudpickle.dumps(value)
    return classes
