"""Questions about syntax trees that both the planner and the editor ask."""

import ast
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_PURE_CALLS = frozenset(
    """abs bool bytes chr complex dict enumerate float frozenset int len list max min object ord
    range round set sorted str sum tuple zip Counter Decimal Fraction OrderedDict Path date datetime
    defaultdict deque timedelta timezone ZoneInfo getLogger namedtuple TypeVar
    Lock RLock Timedelta Timestamp array attrgetter dtype itemgetter partial slice
    json.loads os.environ.get os.getenv fromisoformat strptime
    re.compile re.escape os.path.join os.path.dirname casefold encode format fromkeys items join
    keys lower maketrans replace split splitlines strip union upper values""".split()  # noqa: SIM905
)


def dotted(node: ast.AST) -> str | None:
    """`a.b.c`, if that is all there is to the node."""
    if isinstance(node, ast.Attribute) and (base := dotted(node.value)):
        return f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def defaults(function: Function) -> dict[str, ast.expr]:
    arguments = function.args
    if not (arguments.defaults or arguments.kw_defaults):
        return {}
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {argument.arg: value for argument, value in pairs if value is not None}


def body(function: Function) -> list[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else [*function.body]


def eager(*nodes: ast.AST) -> Iterator[ast.AST]:
    """What runs when the nodes do: all but the bodies of functions."""
    for node in nodes:
        yield node
        if isinstance(node, Function):
            yield from eager(*getattr(node, "decorator_list", ()), *defaults(node).values())
        else:
            yield from eager(*ast.iter_child_nodes(node))


def reads(*nodes: ast.AST) -> set[str]:
    """The names, plain and dotted, that are looked up when the nodes run."""
    inside = list(eager(*nodes))
    own = stores(*(each.target for each in inside if isinstance(each, ast.comprehension)))
    loads = (each for each in inside if isinstance(getattr(each, "ctx", None), ast.Load))
    return {name for each in loads if (name := dotted(each)) and root(name) not in own}


def stores(*nodes: ast.AST) -> set[str]:
    found = set()
    for node in eager(*nodes):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                found.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                found.add(name)
            case ast.alias(name, alias):
                found.add(alias or root(name))
    return found


def variables(functions: Iterable[Function]) -> set[str]:
    found: set[str] = set()
    for function in functions:
        found |= stores(*body(function))
        found |= {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    return found


def root(name: str) -> str:
    return name.partition(".")[0]


def is_pure(value: ast.expr) -> bool:
    """Whether evaluating it once more plainly does no harm and gives the same."""
    for node in eager(value):
        if isinstance(node, ast.Call):
            name = dotted(node.func) or ""
            last = getattr(node.func, "attr", name)
            if name in ("os.replace", "os.path.split") or not (
                _PURE_CALLS & {name, last} or root(name) == "math"
            ):
                return False
        elif isinstance(node, ast.NamedExpr):
            return False
    return True


def first_line(node: Function | ast.ClassDef) -> int:
    """As `co_firstlineno` has it."""
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def place(function: Function) -> str:
    """Names a function within one version of a file, alike on every Python."""
    name = getattr(function, "name", "<lambda>")
    return f"{name}:{first_line(function)}:{function.col_offset}"
