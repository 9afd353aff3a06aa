"""The geo-tagging job with its search mended, and a bug that lies between its two UDFs.

It follows section 6 of the Udon paper that geo_tagging.py cites. README.md shows how to find it.
"""

from functools import partial

from geo_tagging import (
    CityIndex,
    Tweet,
    abbreviation,
    audit,
    load_cities,
    read_tweets,
    zone_service,
)

from flowdap import Workflow


def geo_tagger(index: CityIndex, tweet: Tweet) -> Tweet:
    city, radius = None, 0
    while city is None:
        radius += 1
        city = index.query(tweet["lat"], tweet["lng"], radius)
    return tweet | {"city": city}


def timezone_tagger(tweet: Tweet) -> Tweet:
    try:
        timezone = zone_service(tweet["lat"], tweet["lng"])
    except LookupError:
        timezone = abbreviation(tweet["city"].zone)
    return tweet | {"timezone": timezone}


if __name__ == "__main__":
    cities = load_cities()
    index = CityIndex(cities)
    tweets = Workflow("tweets").source(partial(read_tweets, cities), name="tweets")
    tagged = tweets.map(partial(geo_tagger, index), workers=2).map(timezone_tagger, workers=2)
    audit(tagged.collect(), index)
