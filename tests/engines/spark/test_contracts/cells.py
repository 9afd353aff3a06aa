"""The matrix: kinds of UDF, declared types, and the source of each value to return."""

import collections
import dataclasses
import datetime
import decimal
import enum
from typing import NamedTuple

SAFELY = "spark.sql.execution.pandas.convertToArrowArraySafely"
BY_NAME = "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName"
THROUGH_PANDAS = "spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled"


class Thing:
    pass


@dataclasses.dataclass
class Pair:
    a: object
    b: object


class Colour(enum.Enum):
    RED = 1


def build(source):
    import numpy
    import pandas
    import pyarrow
    from pyspark.sql import Row

    names = {"np": numpy, "pd": pandas, "pa": pyarrow, "Row": Row, "Decimal": decimal.Decimal}
    names |= {"S": pandas.Series, "F": pandas.DataFrame, "T": pyarrow.table}
    names |= {"B": pyarrow.RecordBatch.from_pydict}
    return eval(source, globals() | vars(datetime) | vars(collections) | names)


def sources(text):
    return [each.strip() for line in text.splitlines() for each in line.split("|") if each.strip()]


ANY = sources("""
    None | True | 7 | 2.0 | 1.5 | float('nan') | 'text' | '12' | b'ab' | Decimal('1.25')
    date(2020, 1, 2) | datetime(2020, 1, 2, 3, 4) | [1, 2] | (1, 2) | {'a': 1}
    np.int64(7) | np.float64(1.5) | Thing()
""")
PAIR = "struct<a:bigint,b:string>"
TWINS = "struct<a:bigint,b:bigint>"

VALUES = {
    "boolean": ANY + sources("0 | np.bool_(True)"),
    "tinyint": sources("127 | 128 | -128 | -129 | 300.0"),
    "int": ANY + sources("2**31 - 1 | 2**31 | -(2**31) | 2**70 | np.int64(2**40) | Colour.RED"),
    "bigint": sources("2**63 - 1 | 2**63 | -(2**63) | 1.5 | float('inf') | np.int32(1)"),
    "float": sources("0.1 | 1e300 | float('inf') | 7 | np.float32(1.5)"),
    "double": ANY + sources("float('inf') | 2**60 + 1 | np.float32(1.5)"),
    "decimal(5,2)": ANY
    + sources("""
        Decimal('999.99') | Decimal('999.994') | Decimal('999.995')
        Decimal('1.239') | Decimal('NaN') | Decimal('Infinity')
    """),
    "string": ANY
    + sources("""
        2**70 | {1} | [(1, 2)] | Row(a=1) | Colour.RED | np.str_('a') | timedelta(1)
        bytearray(b'a') | Pair(1, 2)
    """),
    "binary": ANY + sources("bytearray(b'a')"),
    "date": ANY + sources("'2020-01-02' | pd.Timestamp('2020-01-02')"),
    "timestamp": ANY + sources("datetime(2020, 1, 2, tzinfo=UTC) | pd.Timestamp('2020-01-02')"),
    "interval day to second": sources("timedelta(1, 2) | 'text'"),
    "array<double>": ANY
    + sources("""
        [] | [0.5, None] | (0.5, 1.5) | [0.5, 1] | {0.5} | [np.float64(1)] | np.array([0.5, 1.5])
        ['text'] | [[0.5]] | (each for each in [0.5])
    """),
    "array<string>": sources("['a', None] | ['a', 1] | ('a',) | 'text' | [b'a'] | {'a': 1}"),
    "array<array<int>>": sources("[[1], []] | [[1.5]] | [[2**31]] | [1]"),
    "array<date>": sources("[date(2020, 1, 2)] | {date(2020, 1, 2)} | ['text'] | 7"),
    "map<string,int>": sources("""
        {} | {'a': 1} | {'a': None} | {1: 1} | {'a': 1.5} | {'a': 2**31} | {'a': np.int64(1)}
        [('a', 1)] | 'text' | Counter('aa') | defaultdict(int, a=1) | OrderedDict(a=1)
    """),
    PAIR: sources("""
        None | (1, 'x') | [1, 'x'] | {'a': 1, 'b': 'x'} | Row(a=1, b='x') | Pair(1, 'x') | {}
        (1,) | (1, 'x', 2) | {'a': 1} | {'a': 1, 'c': 2} | {'c': 2} | {'a': 1, 'B': 'x'}
        (1.5, 'x') | {'a': np.int64(1), 'b': 'x'} | Row(x=1, y='x') | 7 | 'text'
    """),
    TWINS: sources("Row(b=1, a=2) | namedtuple('N', 'a b')(1, 2)"),
    "struct<d:date>": sources("(date(2020, 1, 2),) | (date(2020, 1, 2), 1) | ('text',)"),
    f"array<{PAIR}>": sources("[(1, 'x'), {'a': 2, 'b': 'y'}] | [(1.5, 'x')] | [(1,)]"),
}
FEW_VALUES = {name: VALUES[name] for name in ("int", "decimal(5,2)", "string")}

SERIES = {
    name: [f"S([{each}])" for each in VALUES[name]] for name in VALUES if name[:6] != "struct"
}
SERIES["int"] += sources("""
    S([1], dtype='Int64') | S([None], dtype='Int64') | S([2**40], dtype='Int64')
    S([1], dtype='uint8') | S([1.5], dtype=object) | S([1], dtype='category')
    S([1, 2]) | S([], dtype=int) | [1] | np.array([1]) | 1 | None | F({'a': [1]})
""")
FEW_SERIES = {name: SERIES[name] for name in ("int", "float", "double")}

FRAMES = {
    PAIR: sources("""
        F({'a': [1], 'b': ['x']}) | F({'b': ['x'], 'a': [1]}) | F([(1, 'x')]) | F([(1,)])
        F([(1, 'x', 2)]) | F({'a': [1]}) | F({'a': [1], 'B': ['x']}) | F({'p': [1], 'q': ['x']})
        F({'a': [1], 'b': ['x'], 'c': [2]}) | F({'c': [2], 'a': [1], 'b': ['x']})
        F({'a': [1.5], 'b': ['x']}) | F({'a': [1.0], 'b': [None]}) | F({'a': ['x'], 'b': ['x']})
        F({'a': [1], 'b': [2]}) | F() | F({'a': [], 'b': []}) | F(columns=['a', 'b'])
        F(columns=['a']) | S([1]) | None | {'a': [1], 'b': ['x']}
    """)
}
TABLES = {
    TWINS: sources("""
        T({'a': [1], 'b': [2]}) | T({'b': [1], 'a': [2]}) | T({'a': [1]}) | T({})
        T({'a': [1], 'b': [2], 'c': [3]}) | T({'a': [1.0], 'b': [2]}) | T({'a': [1.5], 'b': [2]})
        T({'p': [1], 'q': [2]}) | B({'a': [1], 'b': [2]}) | F({'a': [1], 'b': [2]})
    """)
}
BATCHES = {
    TWINS: sources("""
        B({'a': [1], 'b': [2]}) | B({'b': [1], 'a': [2]}) | B({'p': [1], 'q': [2]})
        B({'a': [1]}) | B({'a': [1.0], 'b': [2]}) | B({'a': [1], 'b': [2], 'c': [3]})
        T({'a': [1], 'b': [2]})
    """)
}
ARRAYS = {
    "int": sources("""
        pa.array([1]) | pa.array([1.0]) | pa.array([1.5]) | pa.array([2**40]) | pa.array(['x'])
        pa.array([1, 2]) | [1] | 1
    """)
}
TABLE_ROWS = {
    PAIR: sources("""
        (1, 'x') | [1, 'x'] | Row(a=1, b='x') | {'a': 1, 'b': 'x'} | (None, None) | (1,) | 7
        (1, 'x', 2) | (1.5, 'x') | (np.int64(1), 'x') | ('text', 'x') | (1, 2) | (2**70, 'x')
    """),
    "struct<a:double>": sources("(0.5,) | (1,) | 0.5"),
}


class Sheet(NamedTuple):
    eval_type: str
    cells: dict[str, list[str]]
    settings: tuple[tuple[str, str], ...] = ()
    needs_spark_4: bool = False
    is_one_by_one: bool = False


SHEETS = {
    "pickled": Sheet("SQL_BATCHED_UDF", VALUES),
    "arrow": Sheet("SQL_ARROW_BATCHED_UDF", VALUES),
    "arrow_unsafe": Sheet("SQL_ARROW_BATCHED_UDF", FEW_VALUES, ((SAFELY, "false"),), True),
    "arrow_legacy": Sheet("SQL_ARROW_BATCHED_UDF", FEW_VALUES, ((THROUGH_PANDAS, "true"),), True),
    "series": Sheet("SQL_SCALAR_PANDAS_UDF", SERIES | FRAMES),
    "series_safe": Sheet("SQL_SCALAR_PANDAS_UDF", FEW_SERIES, ((SAFELY, "true"),)),
    "series_unsafe": Sheet("SQL_SCALAR_PANDAS_UDF", FEW_SERIES, ((SAFELY, "false"),), True),
    "series_stream": Sheet(
        "SQL_SCALAR_PANDAS_ITER_UDF", {"int": sources("S([1]) | S([1.5]) | [1]")}
    ),
    "aggregate": Sheet("SQL_GROUPED_AGG_PANDAS_UDF", FEW_VALUES),
    "map_in_pandas": Sheet("SQL_MAP_PANDAS_ITER_UDF", FRAMES),
    "apply_in_pandas": Sheet("SQL_GROUPED_MAP_PANDAS_UDF", FRAMES),
    "apply_by_position": Sheet("SQL_GROUPED_MAP_PANDAS_UDF", FRAMES, ((BY_NAME, "false"),)),
    "cogroup_in_pandas": Sheet("SQL_COGROUPED_MAP_PANDAS_UDF", FRAMES),
    # The JVM judges these, so each takes a query of its own.
    "arrow_overflow": Sheet(
        "SQL_ARROW_BATCHED_UDF", {"decimal(5,2)": ["Decimal('1000')"]}, is_one_by_one=True
    ),
    "map_in_arrow": Sheet("SQL_MAP_ARROW_ITER_UDF", BATCHES, is_one_by_one=True),
    "apply_in_arrow": Sheet("SQL_GROUPED_MAP_ARROW_UDF", TABLES, needs_spark_4=True),
    "arrow_udf": Sheet("SQL_SCALAR_ARROW_UDF", ARRAYS, needs_spark_4=True),
    "table": Sheet("SQL_TABLE_UDF", TABLE_ROWS),
    "table_arrow": Sheet("SQL_ARROW_TABLE_UDF", TABLE_ROWS),
    "arrow_udtf": Sheet("SQL_ARROW_UDTF", TABLES, needs_spark_4=True),
}
