"""Free text as the TF-IDF of its words and of its characters."""

from statistics import median
from typing import Any

import numpy as np

# Pairs of words carry the phrases, and runs of characters survive inflection and typing errors.
# A word keeps its accents and its Indic vowel signs, which \w leaves out.
ANALYSERS: dict[str, dict[str, Any]] = {
    "word": {"ngram_range": (1, 2), "token_pattern": r"[\w\u0300-\u036f\u0900-\u0dff]+|^\W+$"},
    "char_wb": {"ngram_range": (2, 5)},
}
# For each analyser, only the commonest n-grams are kept, which bounds the size of a model.
_MOST_NGRAMS = 50_000

# A column with fewer distinct values than the first holds categories. One whose values repeat is
# free text only with the second number of distinct values, of the third number of words.
_FEWEST_TEXTS, _FEWEST_REPEATED, _WORDS_OF_A_SENTENCE = 8, 40, 4

# Scripts from Thai on, such as Chinese and Japanese, put no spaces between words.
_UNSPACED, _LETTERS_OF_A_WORD = "\u0e00", 3


def is_free_text(distinct: list[str], present: int) -> bool:
    """Tell whether values have several words, and are too many to be categories."""
    words = median(map(_word_count, distinct)) if len(distinct) >= _FEWEST_TEXTS else 0
    are_sentences = words >= _WORDS_OF_A_SENTENCE and len(distinct) >= _FEWEST_REPEATED
    return are_sentences or (words >= 2 and 2 * len(distinct) > present)


def _word_count(text: str) -> int:
    unspaced = 0 if text.isascii() else sum(letter >= _UNSPACED for letter in text)
    return text.count(" ") + 1 + unspaced // _LETTERS_OF_A_WORD


def code_text(spellings: list[str | None]) -> dict[str, Any]:
    texts, ngrams, idf = [text or "" for text in spellings], {}, {}
    for analyser in ANALYSERS:
        fitted = _vectoriser(analyser, max_features=_MOST_NGRAMS).fit(texts)
        ngrams[analyser], idf[analyser] = fitted.get_feature_names_out().tolist(), fitted.idf_
    return {"ngrams": ngrams, "idf": idf, "n_missing": spellings.count(None)}


def encode_text(coding: dict[str, Any], spellings: list[str | None]) -> Any:
    """Return a CSR matrix with a block for each analyser, in which a row has length 1 or 0."""
    from scipy import sparse

    texts, blocks = [text or "" for text in spellings], []
    for analyser, ngrams in coding["ngrams"].items():
        vectoriser = _vectoriser(analyser, vocabulary=ngrams)
        vectoriser.idf_ = np.asarray(coding["idf"][analyser])
        blocks.append(vectoriser.transform(texts) if texts else sparse.csr_matrix((0, len(ngrams))))
    return sparse.hstack(blocks, format="csr")


def _vectoriser(analyser: str, **options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer=analyser, sublinear_tf=True, **ANALYSERS[analyser], **options)
