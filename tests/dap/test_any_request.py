"""Whatever is in a well-formed frame, a request gets one response and the adapter does not fail."""

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap_adapter.dap.handlers import HANDLERS

ENDS_THE_STOP = {"continue", "next", "stepIn", "stepOut", "restart", "terminate", "disconnect"}
COMMANDS = sorted(HANDLERS.keys() - ENDS_THE_STOP)

TEXT = st.text("a1 ./%{}\0\né\ud800\U0001f600", max_size=4)
NUMBERS = st.integers(-1, 3) | st.sampled_from([2**31, 2**63, -(2**63), 10**30])
ANYTHING = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


def shaped_like(kind):
    """Of the right types, so that it gets past the check of those."""
    match kind:
        case msgspec.inspect.StructType(fields=fields):
            required, optional = (
                {e.encode_name: shaped_like(e.type) for e in fields if e.required == is_required}
                for is_required in (True, False)
            )
            return st.fixed_dictionaries(required, optional=optional)
        case msgspec.inspect.UnionType(types=types):
            return st.one_of(*map(shaped_like, types))
        case msgspec.inspect.ListType(item_type=item):
            return st.lists(shaped_like(item), max_size=2)
        case msgspec.inspect.LiteralType(values=values):
            return st.sampled_from(values)
        case msgspec.inspect.IntType():
            return NUMBERS
        case msgspec.inspect.StrType():
            return TEXT
        case msgspec.inspect.BoolType():
            return st.booleans()
    return st.none()


def requests_of(command):
    arguments = shaped_like(msgspec.inspect.type_info(HANDLERS[command].arguments))
    return st.fixed_dictionaries({"command": st.just(command), "arguments": arguments})


REQUESTS = st.one_of(
    *map(requests_of, COMMANDS),
    st.fixed_dictionaries({"command": st.sampled_from(COMMANDS), "arguments": ANYTHING}),
    st.fixed_dictionaries({}, optional={"command": ANYTHING, "arguments": ANYTHING}),
)


def test_any_request_at_a_stop(debugger, script):
    job = script("a = [1, 2]\nprint('done')  # @print")
    debugger.launch(job).break_at(job, "print")
    stop = debugger.start().stop()
    stop.scopes()  # so that small numbers are handles

    @settings(max_examples=300)
    @given(REQUESTS)
    def ask(request):
        seq = debugger.send_message({"type": "request", **request})
        response = debugger.take(lambda message: message.get("request_seq") == seq)
        assert not response.get("message", "").startswith("flowdap failed")

    ask()
    debugger.break_in()
    stop.resume().event("terminated")
    assert (debugger.exit_code, debugger.output()) == (0, "done\n")
