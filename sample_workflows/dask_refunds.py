"""Adds up a shop's takings by month with Dask. The orders are made up, and the totals are wrong.

`python sample_workflows/dask_refunds.py` runs without an error, but its check against the till
fails: every month is too high. Stop where a refund has come out as a gain:

    flowdap run -b '41 if order.kind == "refund" and price > 0' sample_workflows/dask_refunds.py

`p order.amount` shows an accountant's negative number, such as `($12.50)`. `parse_amount` strips
the brackets along with the currency sign, and the minus goes with them. In its last line, multiply
by `-1 if text.startswith("(") else 1`, save, and type `%retry`. The row runs again with the fix,
as do the rows still to come. Retry any other thread that stops too, and the check passes.
"""

import random

import dask.dataframe
import pandas


def make_orders(count=6000):
    """The orders, and each month's takings in cents as the till has them."""
    chance = random.Random(7)
    orders, till = [], dict.fromkeys(range(1, 4), 0)
    for _ in range(count):
        month, quantity = chance.randint(1, 3), chance.randint(1, 4)
        cents = chance.randint(100, 9000)
        kind = "refund" if chance.random() < 0.02 else "sale"
        amount = f"(${cents / 100:.2f})" if kind == "refund" else f"${cents / 100:.2f}"
        orders.append({"month": month, "kind": kind, "amount": amount, "quantity": quantity})
        till[month] += quantity * (-cents if kind == "refund" else cents)
    return pandas.DataFrame(orders), till


def parse_amount(text):
    digits = "".join(each for each in text if each.isdigit())
    return int(digits)


def takings(order):
    price = parse_amount(order.amount)
    return price * order.quantity


def main():
    table, till = make_orders()
    orders = dask.dataframe.from_pandas(table, npartitions=4)
    orders["cents"] = orders.apply(takings, axis=1, meta=("cents", "int64"))
    totals = orders.groupby("month").cents.sum().compute().to_dict()
    for month, cents in sorted(totals.items()):
        print(f"month {month}: {cents / 100:,.2f}, and {till[month] / 100:,.2f} in the till")
    print("The totals match." if totals == till else "The totals do not match.")


if __name__ == "__main__":
    main()
