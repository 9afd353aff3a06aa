"""The paper's third workflow: what each line item adds to the sum of TPC-H query 6.

The query's filters are in the UDF. As operators of their own they would leave it one row in fifty.
"""


def revenue(row):
    discount, quantity = float(row["discount"]), int(row["quantity"])
    is_in_year = "1994-01-01" <= row["shipdate"] < "1995-01-01"
    if is_in_year and 0.05 <= discount <= 0.07 and quantity < 24:  # @breakpoint
        return row["id"], float(row["extendedprice"]) * discount
    return row["id"], 0.0


def build(items, source, workers):
    return items.map(revenue, name="udf", workers=workers)
