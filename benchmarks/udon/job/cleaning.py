"""The paper's first workflow. Its breakpoint is in the loop."""

import string

STOP_WORDS = frozenset({"a", "an", "and", "as", "by", "for", "in", "of", "or", "the", "to", "with"})


def clean(row):
    kept = []
    for word in row["text"].split():
        if word.startswith(("@", "http")):  # @breakpoint
            continue
        word = word.strip(string.punctuation).lower()
        if word and word not in STOP_WORDS:
            kept.append(word)
    return row["id"], " ".join(kept)


def build(tweets, source, workers):
    return tweets.map(clean, name="udf", workers=workers)
