"""The default measure on three forms of a table: with its text, without it, and with TF-IDF features in its place."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from exactcp_studies.efficiency import ours
from exactcp_studies.efficiency.catalogue import TEXT_TABLES
from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.trial import Method

WITH_TEXT, WITHOUT_TEXT = "with the text", "without the text"

Features = tuple[NDArray[Any], NDArray[Any]]  # of the training rows and of the test rows
Recipe = Callable[[pd.Series, pd.Series], Features]


def top_words(count: int, train: pd.Series, test: pd.Series) -> Features:
    words = TfidfVectorizer(max_features=count, stop_words="english", sublinear_tf=True)
    return words.fit_transform(train).toarray(), words.transform(test).toarray()


def components(count: int, train: pd.Series, test: pd.Series) -> Features:
    words, svd = TfidfVectorizer(sublinear_tf=True), TruncatedSVD(count, random_state=0)
    return svd.fit_transform(words.fit_transform(train)), svd.transform(words.transform(test))


RECIPES: dict[str, Recipe] = {
    "100 words": partial(top_words, 100),
    "300 words": partial(top_words, 300),
    "20 components": partial(components, 20),
    "50 components": partial(components, 50),
}


def methods(task: str) -> dict[str, Method]:
    auto = ours.methods(task)["Auto"]

    def after(change: Callable[[Split], Split]) -> Method:
        return Method(lambda split: auto.predict(change(split)), reads_raw_table=True)

    by_hand = {name: after(partial(with_features, recipe)) for name, recipe in RECIPES.items()}
    return {WITH_TEXT: auto, WITHOUT_TEXT: after(without_text), **by_hand}


def without_text(split: Split) -> Split:
    column = TEXT_TABLES[split.table].text
    return replace(split, X_train=split.X_train.drop(columns=column), X_test=split.X_test.drop(columns=column))


def with_features(recipe: Recipe, split: Split) -> Split:
    """Put the recipe's features, which are learnt from the training rows, in the place of the text."""
    column = TEXT_TABLES[split.table].text
    train, test = recipe(split.X_train[column].fillna(""), split.X_test[column].fillna(""))
    rest = without_text(split)
    return replace(split, X_train=_joined(rest.X_train, train), X_test=_joined(rest.X_test, test))


def _joined(frame: pd.DataFrame, features: NDArray[Any]) -> pd.DataFrame:
    return frame.join(pd.DataFrame(features, frame.index).add_prefix("tfidf_"))
