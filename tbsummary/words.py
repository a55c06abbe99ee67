"""What the words of a label say: its split, and the stem that it shares with its partner."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from tbsummary import conventions
from tbsummary.conventions import AMBIGUOUS_WORDS, NO_SPLIT, PARTNER_SUFFIXES, SPLIT_WORDS
from tbsummary.model import Split

_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_ANY_SPLIT_WORD = re.compile("|".join(SPLIT_WORDS), re.IGNORECASE)
_SEPARATORS = "/_-. :"


class Mark(NamedTuple):
    split: Split  # `other` where there is no split word
    stem: str
    ambiguous: bool = False


class Reading(NamedTuple):
    """What a tag says among the tags beside it."""

    split: Split
    stem: str
    bookkeeping: bool
    framework: str  # whose habit gave the split, where the words did not


@lru_cache(maxsize=1 << 14)
def tokens(text: str) -> tuple[str, ...]:
    return tuple(token.lower() for token in _TOKEN.findall(text))


def partner_keys(stem: str) -> list[tuple[str, ...]]:
    """The words that the stem of an eval series' partner may have, the likeliest first."""
    exact = tokens(stem)
    base = exact[:-1] if len(exact) > 1 and exact[-1] in PARTNER_SUFFIXES else exact
    return [exact, base, *((*base, suffix) for suffix in PARTNER_SUFFIXES)]


@lru_cache(maxsize=1 << 14)
def mark(label: str) -> Mark:
    if not _ANY_SPLIT_WORD.search(label):
        return Mark("other", label)
    parts = label.split("/")
    whole = [index for index, part in enumerate(parts) if part.lower() in SPLIT_WORDS]
    if whole:
        split, chosen = SPLIT_WORDS[parts[whole[0]].lower()], whole[:1]
        if split == "valid" and whole[1:] and SPLIT_WORDS[parts[whole[1]].lower()] == "test":
            split, chosen = "test", whole[:2]  # `eval/test/loss` must never be used to choose a checkpoint
        return Mark(split, "/".join(part for index, part in enumerate(parts) if index not in chosen) or label)
    for token in _TOKEN.finditer(label):
        word, before, after = token[0].lower(), label[: token.start()], label[token.end() :]
        if word in SPLIT_WORDS and (after or not NO_SPLIT.search(label)):
            if after[:1] and after[0] in _SEPARATORS and (not before or after[0] != "/"):
                stem = before + after[1:]
            else:
                stem = before.rstrip(_SEPARATORS) + after
            return Mark(SPLIT_WORDS[word], stem or label, word in AMBIGUOUS_WORDS and not after and bool(before))
    return Mark("other", label)


def read(tags: Collection[str]) -> dict[str, Reading]:
    """The split of each tag by its words and by its framework's habits."""
    frameworks = conventions.active(tags)
    bookkeeping = re.compile("|".join(f"(?:{one.bookkeeping})" for one in frameworks if one.bookkeeping))
    habits = [(split, rule, one.name) for one in frameworks for split, rule in one.eval_tags]
    marks = {tag: mark(tag) for tag in tags}
    stems = set()
    if any(found.ambiguous for found in marks.values()):
        stems = {tokens(found.stem) for found in marks.values() if not found.ambiguous}
    readings = {}
    for tag, (split, stem, ambiguous) in marks.items():
        if ambiguous and stems.isdisjoint(partner_keys(stem)):
            split, stem = "other", tag
        framework = ""
        if split == "other":
            split, framework = next(((to, who) for to, rule, who in habits if re.fullmatch(rule, tag)), (split, ""))
        readings[tag] = Reading(split, stem, bool(bookkeeping.fullmatch(tag)), framework)
    return readings
