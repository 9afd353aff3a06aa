"""Adds up shipping fees by country, in PySpark. It ends without an error, and is wrong.

Every order pays at least 5, yet `python sample_workflows/spark_shipping.py` finds a fee for only
some of them. Run it under flowdap, with no breakpoint:

    flowdap run sample_workflows/spark_shipping.py

It stops at the `return` in `fee`. The UDF is declared to return a double, and for a light parcel
`max` gives the int 5, which Spark silently turns into null. `p row` shows the parcel. Change
`max(5, …)` to `max(5.0, …)`, save, and type `%retry`: the job goes on, and every order has its fee.
"""

from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import DoubleType

RATES = {"DE": 1.5, "FR": 1.75, "NO": 3.25}


@sql.udf(DoubleType(), useArrow=False)
def fee(country, kilos):
    by_weight = RATES[country] * kilos
    return max(5, by_weight)


def main():
    spark = SparkSession.builder.appName("shipping").getOrCreate()
    orders = [(sorted(RATES)[n % 3], 0.5 + n * 7 % 20 / 2) for n in range(600)]
    totals = (
        spark.createDataFrame(orders, "country string, kilos double")
        .withColumn("fee", fee("country", "kilos"))
        .groupBy("country")
        .agg(sql.count("*"), sql.count("fee"), sql.sum("fee"))
    )
    for country, count, charged, total in sorted(totals.collect()):
        print(f"{country}: {charged} of {count} orders charged, {total:,.2f} in all")


if __name__ == "__main__":
    main()
