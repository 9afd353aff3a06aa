"""Scores made-up reviews, then marks the words that carried the score, and marks some wrongly.

README.md shows how to find the bug.
"""

import re
from typing import Any

from flowdap import Workflow

Review = dict[str, Any]

MOOD = {"great": 1, "love": 1, "fast": 1, "broke": -1, "slow": -1, "awful": -1}
REVIEWS = [
    "Great kettle and fast too",
    "The handle broke",
    "I didn't expect to love it",
    "Slow to boil",
    "A well-made lid but an awful spout",
]


def sentiment(review: Review) -> Review:
    tokens = review["text"].lower().split()
    telling = [index for index, token in enumerate(tokens) if token in MOOD]
    return review | {"score": sum(MOOD[tokens[index]] for index in telling), "telling": telling}


def highlight(review: Review) -> Review:
    tokens = re.findall(r"\w+", review["text"].lower())
    positions = review["telling"]
    return review | {"because": [tokens[index] for index in positions]}


if __name__ == "__main__":
    reviews = Workflow("reviews").source([{"text": text} for text in REVIEWS], name="reviews")
    for review in reviews.map(sentiment).map(highlight).collect():
        print(f"{review['score']:+} for {review['because']}: {review['text']}")
