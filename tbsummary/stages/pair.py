"""Finds each eval series its train series, and names the metric that they share."""

from collections import defaultdict
from collections.abc import Mapping

from tbsummary.conventions import ALIASES
from tbsummary.model import EVAL_SPLITS, Name, Pairing
from tbsummary.words import mark, partner_keys, tokens


def pair(names: Mapping[str, Name], sizes: Mapping[str, int], stated: Mapping[str, str]) -> dict[str, Pairing]:
    """For the labels in `sizes`, which gives their numbers of points."""
    pairings = {label: Pairing(names[label], names[label].stem) for label in sizes}
    evaluated = sorted((names[label] for label in sizes if names[label].role == "eval"), key=_validation_first)
    trained = {label: names[label] for label in sizes if names[label].split not in EVAL_SPLITS}
    by_words = defaultdict(list)
    for name in trained.values() if evaluated else ():
        if name.role == "training":
            by_words[tokens(name.stem)].append(name)
            if (again := mark(name.stem)).split == "train":  # `train/train_loss`
                by_words[tokens(again.stem)].append(name)

    metrics: dict[str, str] = {}  # by partner
    for name in evaluated:
        # A curve before a lone point, then train before unmarked, then the closer name.
        rivals = [
            (
                sizes[rival.label] == 1,
                rival.split != "train",
                rank,
                rival.stem != name.stem,
                len(rival.label),
                rival.label,
            )
            for rank, key in enumerate(partner_keys(name.stem))
            for rival in by_words.get(key, ())
        ]
        partner, metric = stated.get(name.label), name.stem
        if partner not in trained:
            partner, metric = (min(rivals)[-1], metric) if rivals else _by_alias(name, trained)
        if partner is not None:
            metric = metrics.setdefault(partner, metric)
            pairings[partner] = Pairing(names[partner]._replace(split="train"), metric)
            pairings[name.label] = Pairing(name, metric, partner)
    return pairings


def _validation_first(name: Name) -> tuple[bool, int, str]:
    return name.split != "valid", len(name.stem), name.label


def _by_alias(name: Name, trained: Mapping[str, Name]) -> tuple[str | None, str]:
    for pattern, alias in ALIASES:
        if match := pattern.fullmatch(name.label):
            expected = match.expand(alias.train)
            for label in (expected, f"{expected}_epoch", f"{expected}_step"):
                if label in trained:
                    return label, match.expand(alias.metric)
    return None, name.stem
