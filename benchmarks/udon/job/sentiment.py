"""The paper's second workflow. Its breakpoint comes after the score."""

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

ANALYZER = SentimentIntensityAnalyzer()


def judge(row):
    score = ANALYZER.polarity_scores(row["text"])["compound"]
    mood = "neutral" if abs(score) < 0.05 else "good" if score > 0 else "bad"  # @breakpoint
    return row["id"], mood, score


def build(tweets, source, workers):
    return tweets.map(judge, name="udf", workers=workers)
