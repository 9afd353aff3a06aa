"""Averages the thermometers of each room, with Ray Data. It has a bug.

With plain `python` it ends in Ray's "Error validating None", which names no line and no row.

    pip install "ray[data]"
    flowdap run sample_workflows/ray_readings.py

1. The job stops at the end of `to_celsius`: it should return a dict, but returned None.
2. `p row` shows why. One thermometer reports in kelvin, and no branch takes that.
3. Add a branch before the first, and save:

       if unit == "K":
           return {**row, "celsius": float(number) - 273.15}

4. `%retry` runs that row again on the new code, and the job goes on to print its averages.
"""

import ray

READINGS = [
    ("cellar", "11.5 C"),
    ("cellar", "12.5 C"),
    ("lab", "68 F"),
    ("lab", "291.15 K"),
    ("roof", "77 F"),
    ("roof", "offline"),
]


def is_online(row):
    return row["reading"] != "offline"


def to_celsius(row):
    number, unit = row["reading"].split()
    if unit == "C":
        return {**row, "celsius": float(number)}
    if unit == "F":
        return {**row, "celsius": (float(number) - 32) / 1.8}
    return None


def average(group):
    return {"room": group["room"][:1], "celsius": [group["celsius"].mean()]}


def main():
    rows = [{"room": room, "reading": reading} for room, reading in READINGS]
    readings = ray.data.from_items(rows, override_num_blocks=2).filter(is_online).map(to_celsius)
    averages = readings.groupby("room", num_partitions=1).map_groups(average).take_all()
    for row in sorted(averages, key=lambda row: row["room"]):
        print(f"{row['room']:<7} {row['celsius']:.1f}")


if __name__ == "__main__":
    ray.init(include_dashboard=False, ignore_reinit_error=True)
    main()
