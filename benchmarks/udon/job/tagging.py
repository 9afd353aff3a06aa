"""The paper's fifth workflow: parts of speech, after a join. Its breakpoint is in the loop."""

import sys

sys.modules["scipy"] = None  # or NLTK takes a second to import it, for nothing that is used here

from textblob.en import tag  # noqa: E402

USERS = [{"id": number, "name": f"user{number}"} for number in range(1000)]

tag("This loads the lexicon before any worker is forked.")


def nouns(row):
    found = []
    for word, part in tag(row[0]["text"]):
        if part.startswith("NN"):  # @breakpoint
            found.append(word)
    return row[0]["id"], row[1]["name"], tuple(found)


def build(tweets, source, workers):
    pairs = tweets.join(source([USERS]), lambda tweet: tweet["user"], lambda user: user["id"])
    return pairs.map(nouns, name="udf", workers=workers)
