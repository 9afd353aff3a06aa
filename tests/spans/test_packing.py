import pytest

from flowdap.agent.spans import packing


class Tag(str):
    pass


@pytest.mark.parametrize("odd", ["plain", "", "a\0b", "\ud800", Tag("tag"), 7, None])
def test_a_long_list_of_words_comes_back_as_it_was(odd):
    words = [odd, *map(str, range(100)), odd]
    loaded = packing.unpack(packing.pack(words))
    assert [(type(each), each) for each in loaded] == [(type(each), each) for each in words]
