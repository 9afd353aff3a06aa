from contextlib import suppress
from functools import partial
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowdap.wire import framing, messages

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "é", "@"]), inner),
    max_leaves=5,
)
BREAKPOINT = partial(messages.Breakpoint, older_lines=[], terms=[], term_names=[])
SET_BREAKPOINTS = partial(messages.SetBreakpoints, terms=[], givens=[])
MESSAGES = st.one_of(
    st.builds(messages.Answer, st.integers(), VALUES),
    st.builds(messages.Ask, st.integers(), st.builds(messages.Complete, st.integers(), st.text())),
    st.builds(SET_BREAKPOINTS, st.lists(st.builds(BREAKPOINT, st.integers()))),
    st.just(messages.End()),
)


def decode(data, cuts=()):
    decoder, found = framing.Decoder(), []
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    for start, end in pairwise(edges):
        decoder.feed(data[start:end])
        found += iter(decoder.take, None)
    return found


def frame(payload):
    return len(payload).to_bytes(4) + payload


@given(st.lists(MESSAGES, max_size=4), st.lists(st.integers()))
def test_messages_survive_any_split(sent, cuts):
    assert repr(decode(b"".join(map(framing.encode, sent)), cuts)) == repr(sent)


@given(st.binary() | st.binary().map(frame), st.lists(st.integers()))
def test_arbitrary_bytes_are_incomplete_or_refused(data, cuts):
    with suppress(framing.WireError):
        assert decode(data, cuts) == []


@pytest.mark.parametrize(
    "payload",
    [b"[]", b'{"@":1}', b'{"@":[]}', b'{"@":["Any"]}', b'{"@":["End",1]}', b"[" * 200_000],
    ids=lambda payload: payload[:16].decode(),
)
def test_only_known_messages_are_built(payload):
    with pytest.raises(framing.WireError, match="malformed"):
        decode(frame(payload))


def test_the_size_limit_holds_both_ways():
    with pytest.raises(framing.WireError, match="over the limit"):
        framing.encode(messages.Notice("x" * framing.MAX_FRAME_BYTES))
    with pytest.raises(framing.WireError, match="over the limit"):
        decode((framing.MAX_FRAME_BYTES + 1).to_bytes(4))
