"""Scores each customer's web visits on four workers, and is hardly faster than on one.

sample_workflows/README.md finds out why with `flowdap report`. `--spread` mends it.
"""

import random
import sys
import time

from flowdap import Workflow

GUEST = "guest"


def read_visits(count=4000):
    chance = random.Random(7)
    for number in range(count):
        is_known = chance.random() < 0.3
        customer = f"customer {chance.randrange(200)}" if is_known else GUEST
        yield f"{number},{customer},{chance.randint(1, 30)}"


def parse(line):
    number, customer, pages = line.split(",")
    return {"id": int(number), "customer": customer, "pages": int(pages)}


def by_customer(visit):
    return visit["customer"], 0


def by_customer_spread(visit):
    """Guests go under forty keys, whose totals are added up afterwards."""
    return visit["customer"], visit["id"] % 40 if visit["customer"] == GUEST else 0


def add_score(total, visit):
    time.sleep(0.0005)  # stands for a call to a model
    return total + visit["pages"]


def main():
    key = by_customer_spread if "--spread" in sys.argv else by_customer
    totals = (
        Workflow("visits")
        .source(read_visits)
        .map(parse)
        .reduce_by(key, add_score, 0, workers=4)
        .collect()
    )
    guests = sum(total for (customer, _), total in totals if customer == GUEST)
    print(f"Guests scored {guests:,} of {sum(total for _, total in totals):,}.")


if __name__ == "__main__":
    main()
