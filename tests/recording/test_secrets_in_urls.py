"""A secret stays hidden once it has been quoted for a URL."""

import random
from urllib.parse import quote, quote_plus

from flowdap.replay.secrets import HIDDEN, Secrets


def test_as_urllib_spells_it():
    chance, alphabet = random.Random(0), [*map(chr, range(300)), "€", "😀", " ", "%20"]
    for _ in range(500):
        text = "s3cr" + "".join(chance.choices(alphabet, k=3))
        (secrets := Secrets()).learn("password", text)
        for spelling in quote(text, safe=""), quote_plus(text):
            assert secrets.scrub(f"GET /{spelling}") == f"GET /{HIDDEN}"
