"""Follows columns through the plan that a Connect client sends, in which they are only names."""

import re
from typing import Any

from flowdap.engines.spark.columns import Links, Source, column, union
from flowdap.engines.spark.connect_plans import MOST_DEPTH, parts_of, udf_called_by

Table = dict[str, Source]
"""The columns that the plan has named, in lower case. A source's own are not among them."""

_NAME_PART = re.compile(r"`([^`]*)`|([^.`]+)")
_TAKE_BATCHES = ("map_partitions", "group_map", "co_group_map")


def read(plan: Any) -> Links:
    reading = _Reading()
    reading.tables_in(plan, 0)
    return reading.links


class _Reading:
    def __init__(self) -> None:
        self.links = Links()
        self._tables: dict[int | str, Table] = {}
        """By the number of a DataFrame, or by its alias."""

    def tables_in(self, message: Any, depth: int) -> list[Table]:
        tables = []
        for part in parts_of(message) if depth < MOST_DEPTH else ():
            inputs = self.tables_in(part, depth + 1)
            if part.DESCRIPTOR.name == "Relation" and (kind := part.WhichOneof("rel_type")):
                step = getattr(part, kind)
                is_of_all = _takes_columns_of_all(kind, step)
                table = self._output(kind, step, _merged(inputs if is_of_all else inputs[:1]))
                self._tables[part.common.plan_id] = table
                inputs = [table]
            tables += inputs
        return tables

    def _output(self, kind: str, step: Any, table: Table) -> Table:
        match kind:
            case "project":
                return self._selected(step.expressions, table)
            case "aggregate":
                expressions = *step.grouping_expressions, *step.aggregate_expressions
                return self._selected(expressions, table)
            case "with_columns":
                added = [named for each in step.aliases for named in self._named(each, table)]
                return table | _table(added)
            case "with_columns_renamed":
                table = dict(table)
                for each in step.renames:
                    if old := table.pop(each.col_name.lower(), None):
                        table |= _table([column(each.new_col_name, [old])])
                return table
            case "drop":
                names = (source.name for source in self._sources_of(step, table))
                dropped = {name.lower() for name in (*step.column_names, *names)}
                return {name: each for name, each in table.items() if name not in dropped}
            case "subquery_alias":
                self._tables[step.alias.lower()] = table
            case "to_df" | "unpivot":
                return {}
            case _ if kind in _TAKE_BATCHES:
                self.links.hand_over(table.values())
                fields = step.func.python_udf.output_type.struct.fields
                return _table([Source(each.name, {}, is_from_batch=True) for each in fields])
            case _:
                self._sources_of(step, table)  # for the calls in it
        return table

    def _selected(self, expressions: Any, table: Table) -> Table:
        selected: list[Source] = []
        for each in map(_uncast, expressions):
            sources = [] if each.HasField("alias") else self._sources_of(each, table)
            match each.WhichOneof("expr_type"):
                case "alias":
                    selected += self._named(each.alias, table)
                case "unresolved_star":
                    selected += sources
                case "unresolved_attribute" if sources:
                    name = _name_parts(each.unresolved_attribute.unparsed_identifier)[-1]
                    is_field = name.lower() != sources[0].name.lower()
                    selected += [column(name, sources)] if is_field else sources
        return _table(selected)

    def _named(self, alias: Any, table: Table) -> list[Source]:
        sources = self._sources_of(alias.expr, table)
        return [column(name, sources) for name in alias.name]

    def _sources_of(self, message: Any, table: Table, depth: int = 0) -> list[Source]:
        match message.DESCRIPTOR.name:
            case "UnresolvedAttribute":
                return self._look_up(message, table)
            case "UnresolvedStar" if message.unparsed_target:
                alias = _name_parts(message.unparsed_target)[0].lower()
                return list(self._tables.get(alias, {}).values())
            case "UnresolvedStar":
                return list(self._table_of(message, table).values())
            case "UnresolvedFunction" if _counts_rows(message):
                return []
        if message.DESCRIPTOR.name == "Relation" or depth >= MOST_DEPTH:
            return []
        inner = [e for part in parts_of(message) for e in self._sources_of(part, table, depth + 1)]
        return [self.links.call(udf, inner)] if (udf := udf_called_by(message)) else inner

    def _look_up(self, attribute: Any, table: Table) -> list[Source]:
        name, *rest = _name_parts(attribute.unparsed_identifier)
        table = self._table_of(attribute, table)
        if rest and name.lower() not in table and name.lower() in self._tables:
            table, name = self._tables[name.lower()], rest[0]
        return [table.get(name.lower(), Source(name, {}))]

    def _table_of(self, reference: Any, table: Table) -> Table:
        """`frame["name"]` says which side of a join it means."""
        return self._tables.get(reference.plan_id, {}) if reference.HasField("plan_id") else table


def _takes_columns_of_all(kind: str, step: Any) -> bool:
    """Any other step that has several inputs gives those of the first."""
    if kind == "join":
        return step.join_type not in (step.JOIN_TYPE_LEFT_SEMI, step.JOIN_TYPE_LEFT_ANTI)
    if kind == "set_op":
        return bool(step.set_op_type == step.SET_OP_TYPE_UNION)
    return kind == "co_group_map"


def _counts_rows(call: Any) -> bool:
    is_count = call.function_name == "count"
    return is_count and all(each.HasField("unresolved_star") for each in call.arguments)


def _uncast(expression: Any) -> Any:
    """A cast keeps its column's name."""
    return _uncast(expression.cast.expr) if expression.HasField("cast") else expression


def _name_parts(text: str) -> list[str]:
    return [quoted or plain for quoted, plain in _NAME_PART.findall(text)] or [text]


def _table(columns: list[Source]) -> Table:
    return {each.name.lower(): each for each in columns}


def _merged(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: union([table[name] for table in tables if name in table]) for name in names}
