"""A UDF's declared type. It travels as Spark's JSON, and each worker reads that once."""

import json
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from flowdap.records import Record

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
FRACTIONS = ("float", "double")
TIMESTAMPS = ("timestamp", "timestamp_ntz")
FLOAT_OVERFLOW = 3.4028235677973366e38
"""From here on, a double rounds to an infinite float."""

_SQL_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}
_ATOMS = {*INTEGER_BITS, *FRACTIONS, *TIMESTAMPS, "boolean", "string", "binary", "date"}


class Declared(Record):
    kind: str
    """As SQL names it, or `other` where there are no rules: a variant, a user-defined type."""
    label: str
    schema: str
    parts: "tuple[Declared, ...]" = ()
    """An array's element, a map's key and value, or a struct's fields."""
    names: tuple[str, ...] = ()
    nullable: bool = True
    precision: int = 0
    scale: int = 0

    @property
    def is_known(self) -> bool:
        return self.kind != "other" and all(part.is_known for part in self.parts)

    @property
    def integers(self) -> range:
        half = 1 << INTEGER_BITS[self.kind] - 1
        return range(-half, half)

    @property
    def overflow(self) -> Decimal:
        """From here on, a decimal rounds to one digit too many."""
        return Decimal((0, (9,) * self.precision + (5,), -self.scale - 1))


@lru_cache(maxsize=256)
def parse(schema: str) -> Declared:
    return _read(json.loads(schema))


def _read(spec: Any, nullable: bool = True) -> Declared:
    schema = json.dumps(spec)
    match spec:
        case str() if digits := re.fullmatch(r"decimal\((\d+),(-?\d+)\)", spec):
            return Declared("decimal", spec, schema, (), (), nullable, *map(int, digits.groups()))
        case str() if spec.startswith("interval") and not re.search("year|month|l$", spec):
            return Declared("interval", spec, schema, nullable=nullable)
        case str():
            name = _SQL_NAMES.get(spec, spec)
            return Declared(name if name in _ATOMS else "other", name, schema, nullable=nullable)
        case {"type": "array", "elementType": element, "containsNull": has_nulls}:
            item = _read(element, has_nulls)
            return Declared("array", f"array<{item.label}>", schema, (item,), (), nullable)
        case {"type": "map", "keyType": keys, "valueType": values, "valueContainsNull": has_nulls}:
            key, item = _read(keys, False), _read(values, has_nulls)
            label = f"map<{key.label},{item.label}>"
            return Declared("map", label, schema, (key, item), (), nullable)
        case {"type": "struct", "fields": fields}:
            names = tuple(field["name"] for field in fields)
            parts = tuple(_read(field["type"], field["nullable"]) for field in fields)
            shown = [f"{name}:{part.label}" for name, part in zip(names, parts, strict=True)]
            return Declared("struct", f"struct<{','.join(shown)}>", schema, parts, names, nullable)
    return Declared("other", "a user-defined type", schema, nullable=nullable)
