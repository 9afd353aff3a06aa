import os
from dataclasses import dataclass

RATES = {"EUR": 1.1}
PID = os.getpid()


@dataclass
class Order:
    currency: str


def converter(fee):
    return lambda order: os.getpid() != PID and RATES[order.currency] + fee
