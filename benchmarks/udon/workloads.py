"""The five workloads: their rows, which all come from installed packages, and their breakpoints."""

import csv
import random
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from benchmarks.harness import JobFile

Row = dict[str, Any]

PHOTOGRAPHS = "astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg"
TILE_PIXELS = 128


def job_file(module: str) -> JobFile:
    return JobFile(str(Path(__file__).with_name("job") / f"{module}.py"))


@cache
def tweets() -> list[Row]:
    """Made of the WordNet definitions that come with TextBlob."""
    lexicon = distribution("textblob").locate_file("textblob/en/en-sentiment.xml")
    words = ElementTree.parse(lexicon).getroot()
    phrases = sorted({word.get("sense", "") for word in words} - {""})
    chance = random.Random(0)

    def text() -> str:
        body = " ".join(f"{each.capitalize()}." for each in chance.sample(phrases, 3))
        topic = chance.choice(words).get("form")
        return f"@user{chance.randrange(1000)} {body} #{topic} https://example.com/{topic}"

    return [{"id": n, "user": chance.randrange(1000), "text": text()} for n in range(10_000)]


@cache
def line_items() -> list[Row]:
    """The 60,175 of scale factor 0.01, with the columns that query 6 reads."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    command = [generator, "csv", "--scale-factor=0.01", "--tables=lineitem", "--stdout", "--quiet"]
    table = csv.DictReader(subprocess.check_output(command, text=True).splitlines())
    columns = "shipdate", "discount", "quantity", "extendedprice"
    return [{"id": n} | {c: item[f"l_{c}"] for c in columns} for n, item in enumerate(table)]


@cache
def pictures() -> list[Row]:
    """Tiles of the photographs that come with scikit-image."""
    from PIL import Image

    rows: list[Row] = []
    for name in PHOTOGRAPHS:
        with Image.open(distribution("scikit-image").locate_file(f"skimage/data/{name}")) as image:
            corners = product(*(range(0, side - TILE_PIXELS, TILE_PIXELS) for side in image.size))
            for x, y in corners:
                image.crop((x, y, x + TILE_PIXELS, y + TILE_PIXELS)).save(jpeg := BytesIO(), "JPEG")
                rows.append({"id": len(rows), "jpeg": jpeg.getvalue()})
    return rows


class Workload(NamedTuple):
    title: str
    module: str
    rows: Callable[[], list[Row]]
    """A job goes through them again and again."""
    turn: int
    """So many rows take about 15 ms."""
    condition: str
    """It is true of none of the rows."""
    trigger: Row
    """With these fields a row makes the condition true, and reaches its line once."""

    @property
    def file(self) -> JobFile:
        return job_file(self.module)

    @property
    def line(self) -> int:
        return self.file.line("breakpoint")

    @property
    def culprit(self) -> Row:
        return self.rows()[0] | self.trigger


HELLO = {"text": "hello"}

QUERY_6 = Workload("TPC-H query 6", "query6", line_items, 5000, "row['id'] == -1", {"id": -1})
WORKLOADS = [
    Workload("text cleaning", "cleaning", tweets, 1500, "'hello' in row['text']", HELLO),
    Workload("sentiment", "sentiment", tweets, 120, "'hello' in row['text']", HELLO),
    QUERY_6,
    Workload("images", "images", pictures, 12, "row['id'] == -1", {"id": -1}),
    Workload("tagging after a join", "tagging", tweets, 64, "'hello' in row[0]['text']", HELLO),
]
