"""What all of Ray's hooks share."""

from functools import cache

from flowdap import origins, udfs
from flowdap.callables import Function
from flowdap.engines.fitting import Fitting

FITTING = Fitting("Ray", "ray", "Ray 2.61")


@cache
def say_once(text: str) -> None:
    if udfs.debugger:
        udfs.debugger.notify(text)


def is_users(function: Function) -> bool:
    if udfs.debugger and udfs.debugger.is_shared:  # another job's actor has been sent our code
        return False
    return origins.is_users_function(function)
