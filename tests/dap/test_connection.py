import asyncio
import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from flowdap_adapter.dap.connection import Connection, Malformed

MESSAGES = st.dictionaries(st.text(max_size=3), st.text() | st.integers(), max_size=3)
HEADERS = st.sampled_from([b"Content-Length: %d", b"content-length:%d\r\nContent-Type: json"])
CUTS = st.lists(st.integers())


def frame(message, header=b"Content-Length: %d"):
    body = json.dumps(message, ensure_ascii=False).encode()
    return header % len(body) + b"\r\n\r\n" + body


def read(data, cuts):
    """Each message, or `Malformed` in its place."""

    async def feed(reader):
        edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
        for start, end in pairwise(edges):
            reader.feed_data(data[start:end])
            await asyncio.sleep(0)
        reader.feed_eof()

    async def receive_all():
        reader = asyncio.StreamReader(limit=64)  # small, so that little junk overruns it
        connection, feeding, found = Connection(reader, None), asyncio.create_task(feed(reader)), []
        while None not in found:
            try:
                found.append(await connection.receive())
            except Malformed:
                found.append(Malformed)
        await feeding
        return found[:-1]

    return asyncio.run(receive_all())


@given(st.lists(MESSAGES, max_size=4), HEADERS, CUTS)
def test_messages_survive_any_split(sent, header, cuts):
    assert read(b"".join(frame(each, header) for each in sent), cuts) == sent


@given(st.binary() | st.binary(min_size=40, max_size=300), MESSAGES, CUTS)
def test_the_message_after_junk_is_read(junk, message, cuts):
    assert read(junk + frame(message), cuts)[-1] == message


@given(st.lists(st.binary() | st.sampled_from([b"Content-Length: ", b"2", b"\r\n\r\n"])), CUTS)
def test_arbitrary_bytes_raise_nothing_else(pieces, cuts):
    assert all(each is Malformed or isinstance(each, dict) for each in read(b"".join(pieces), cuts))
