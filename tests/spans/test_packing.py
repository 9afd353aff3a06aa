import pytest

from flowdap.agent.spans import packing


class Tag(str):
    pass


@pytest.mark.parametrize("odd", ["plain", "", "\x80", "é", "a\0b", "\ud800", Tag("tag"), 7, None])
def test_a_long_list_of_words_comes_back_as_it_was(odd):
    words = [odd, *map(str, range(100)), odd]
    loaded = packing.unpack(packing.pack(words))
    assert [(type(each), each) for each in loaded] == [(type(each), each) for each in words]


@pytest.mark.parametrize("words", [[""] * 100, [*"abc" * 30, Tag("late")], [*"abc" * 30, b"late"]])
def test_so_does_one_that_is_empty_or_odd_only_at_its_end(words):
    loaded = packing.unpack(packing.pack(words))
    assert [(type(each), each) for each in loaded] == [(type(each), each) for each in words]
