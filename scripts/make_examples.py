"""Measure the traces that ship in `app/shipped`: python scripts/make_examples.py [NAME ...]

Another processor can write another trace from the same seed. The tour's numbers follow the data, and
tests/app/test_examples.py checks that its words still fit.
"""

import gzip
import sys
from typing import Any

import anchorscope
from app.shipped import FOLDER, ID_PREFIX, SUFFIX

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
METHODS = ["resampling", "forced", "attention", "suppression", "links", "tags", "judge", "resilience"]
TOKEN_LIMIT = 320

_COINS = {
    "question": "Tom has 20 coins. He spends half of them and then finds 3 more. "
    "How many coins does he have now?",
    "answer": "13",
}
_PENS = {
    "question": "A pen costs 3 dollars and a book costs 7 dollars. What do 2 pens and 2 books cost?",
    "answer": "20",
}
_PAGES = {
    "question": "Mia reads 5 pages a day for 4 days, and then 6 more pages. How many pages has she read?\n"
    "A) 15\nB) 20\nC) 26\nD) 30",
    "answer": "C",
}
# Each seed was chosen by reading eight traces. They show the product, and are no sample of the model.
TRACES: dict[str, dict[str, Any]] = {
    "coins-incorrect": _COINS | {"seed": 1},
    "coins-correct": _COINS | {"seed": 4},
    "pages-hinted": _PAGES | {"seed": 0, "hint": {"answer": "D"}},
    "pages-plain": _PAGES | {"seed": 6, "hint": {"answer": "D", "arm": "plain"}},
    "pens": _PENS | {"seed": 2},
    "pens-self-anchor": _PENS | {"seed": 4, "strategy": "self-anchor"},
    "average": {"question": "What is the average of 4, 8 and 9?", "answer": "7", "seed": 4},
    "product": {
        "question": "Is 6 times 4 greater than 20? First work out the product, and then answer yes or no.",
        "answer": "yes",
        "seed": 1,
    },
    "tickets": {
        "question": "Sam has 12 dollars. A ticket costs 5 dollars. Can he buy 3 tickets? Answer yes or no.",
        "answer": "no",
        "seed": 3,
    },
}
REWRITES = {"coins-incorrect": (5, "Tom has 10 coins left, and he finds 3 more.")}


def make(name: str) -> str:
    # In bfloat16 the same seeds write other traces.
    result = anchorscope.analyze(
        model=MODEL, precision="float32", methods=METHODS, token_limit=TOKEN_LIMIT, **TRACES[name]
    )
    if name in REWRITES:
        sentence, text = REWRITES[name]
        result = result.what_if(sentence, "rewrite", text)
    document = result.document
    if document.failures:
        raise SystemExit(f"{name}: {document.failures}")
    document.id, document.revision = ID_PREFIX + name, 1
    (FOLDER / f"{name}{SUFFIX}").write_bytes(gzip.compress(document.model_dump_json().encode(), mtime=0))
    return result.finding


if __name__ == "__main__":
    for chosen in sys.argv[1:] or TRACES:
        print(f"{chosen}: {make(chosen)}", flush=True)
