"""Prices orders in euros, and fails in a UDF that is not at fault.

    flowdap run --record run sample_workflows/poisoned_rates.py
    flowdap why run

`to_euros` raises a JSONDecodeError, in a line that is right. `why` says where else to look: it was
reading CHF.json, which `save_rate` wrote, from the column `rate` that `parse_quote` added. So stop
there:

    flowdap run -b 'save_rate if row["currency"] == "CHF"' sample_workflows/poisoned_rates.py

`p row` shows a rate of '1,07'. `parse_quote` lets a decimal comma through, and `save_rate` pastes
it into JSON.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

from flowdap import Workflow

QUOTES = ["USD 0.92", "GBP 1.17", "CHF 1,07", "SEK 0.088"]
ORDERS = [("USD", 120), ("GBP", 80), ("SEK", 950), ("USD", 45), ("CHF", 300), ("GBP", 15)]


def parse_quote(line):
    currency, rate = line.split()
    return {"currency": currency, "rate": rate}


def save_rate(folder, quote):
    text = f'{{"euros": {quote["rate"]}}}'
    Path(folder, f"{quote['currency']}.json").write_text(text)


def to_euros(folder, order):
    currency, amount = order
    rate = json.loads(Path(folder, f"{currency}.json").read_text())
    return amount * rate["euros"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rates = Workflow("rates")
        rates.source(QUOTES).map(parse_quote).sink(partial(save_rate, folder))
        rates.run()
        orders = Workflow("orders").source(ORDERS).map(partial(to_euros, folder), workers=2)
        print(f"{sum(orders.collect()):,.2f} euros")


if __name__ == "__main__":
    main()
