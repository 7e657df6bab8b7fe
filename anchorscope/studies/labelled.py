"""One trace's steps, each with its label and every score that might predict it."""

from itertools import pairwise

import numpy as np

from anchorscope.engine.rows import derive_seed
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Cut
from anchorscope.stats.changes import consequential
from anchorscope.stats.curve import Floats, fit_curve
from anchorscope.text.sentences import Steps, paragraph_cuts

VERDICTS = ("anchor", "undecided", "small")
GUESSERS = ("judge", "critic")
STEP_COLUMNS = ("sentence", "position", "label", "verdict", "entropy", "half_score", "half_label", *GUESSERS)

_EVEN_WITHIN = 0.5


def is_even(document: Document) -> bool:
    """Whether its cuts got one number of rollouts. Otherwise a step's label would depend on its sample."""
    made = document.provenance.get("resampling")
    drawn = [cut.rollouts for cut in document.cuts if cut.rollouts]
    if not (made and drawn and document.rewards) or made.is_adaptive:
        return False
    few, many = np.quantile(drawn, [0.25, 0.9])
    return bool(few >= _EVEN_WITHIN * many)


def step_table(document: Document, steps: Steps) -> Floats:
    """[columns, steps]. It has none where the trace has no labels."""
    if not is_even(document):
        return np.empty((len(STEP_COLUMNS), 0))
    reward, sentences = document.own_reward, document.sentences
    places = (
        paragraph_cuts([s.text for s in sentences]) if steps == "paragraphs" else range(len(document.cuts))
    )
    cuts, spans = [document.cuts[place] for place in places], list(pairwise(places))
    hits, trials = np.array([(cut.observed[reward].successes, cut.observed[reward].trials) for cut in cuts]).T
    if len(cuts) == len(document.cuts):
        verdicts = [sentence.verdict[reward] for sentence in sentences]
    else:
        verdicts = fit_curve(hits.tolist(), trials.tolist()).verdicts
    # Rollouts are exchangeable, so drawing from the counts is splitting them at random.
    random = np.random.default_rng(derive_seed(document.problem, hits.tolist()))
    half = random.hypergeometric(hits, trials - hits, trials // 2)
    guesses = {name: np.array([s.scores.get(name) for s in sentences], float) for name in GUESSERS}
    columns = {
        "sentence": [start for start, _ in spans],
        "position": (np.arange(len(spans)) + 0.5) / len(spans),
        "label": consequential(hits, trials),
        "verdict": [VERDICTS.index(verdict) if verdict else np.nan for verdict in verdicts],
        "entropy": [_entropy(cut, reward) for cut in cuts[:-1]],
        "half_score": np.abs(fit_curve(half.tolist(), (trials // 2).tolist()).advantage.estimate),
        "half_label": consequential(hits - half, trials - trials // 2),
        **{name: [abs(guess[start:end].sum()) for start, end in spans] for name, guess in guesses.items()},
    }
    return np.array([columns[name] for name in STEP_COLUMNS], float)


def _entropy(cut: Cut, reward: str) -> float:
    """Of the answers; where a source keeps none, of the reward."""
    seen = cut.observed[reward]
    counts = np.array([*cut.answers.values()] or [seen.successes, seen.trials - seen.successes])
    shares = counts[counts > 0] / max(1, int(counts.sum()))
    return float(-shares @ np.log(shares))
