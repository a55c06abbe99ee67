"""A run's settings, from hparams and from configs logged as text, and which differences between them matter."""

import re
from collections import Counter

from tbsummary.conventions import DATE, INCIDENTAL_KEY, LENGTH_KEY, PATH_KEY, SEED_KEY
from tbsummary.model import Hparams
from tbsummary.naming import generic

Config = dict[str, str]

BEST = "~best/"  # hparams that a rebuild adds: results, not settings. They sort after the user's own

_VALUE = r""""[^"\n]*"|'[^'\n]*'|\[[^\[\]{}]{0,2000}\]|\([^()=\n]{0,2000}\)"""
_VALUE += r"|(?:\n[ \t]*-[ \t]+[^\n:]+$)+"  # a YAML list
_VALUE += r"|[^,\s(){}\[|]+(?:[ ](?!--|[\w.-]+[ ]?[:=])[^,\s(){}\[|]+)*"  # words, up to the next key
_SETTING = re.compile(
    rf"""^\|(?P<row>[^|\n]+)\|(?P<cell>[^|\n]*)\|?[ \t]*$"""  # a Markdown table
    rf"""|(?<![\w./-])(?P<key>[A-Za-z_-][\w./-]{{0,200}})["'*]*[ \t]*[:=][ \t]*(?P<value>{_VALUE})"""  # JSON, YAML
    r"""|(?<!\S)--(?P<flag>[\w.-]+)(?![\w.=-])(?:[ \t]+(?P<argument>(?!--)\S+))?""",
    re.MULTILINE,
)
_PATH = re.compile(r"^(/|~|\.\.?/|[A-Za-z]:\\|\w+://)|\.(ckpt|pt|pth|h5|keras|safetensors)$|checkpoint")


def from_hparams(hparams: Hparams) -> Config:
    return {name: f"{value:.15g}" if isinstance(value, float) else str(value) for name, value in hparams.items()}


def from_text(tag: str, text: str) -> Config:
    """The settings in JSON, YAML, Python, a command line or a table; or else the whole text as one."""
    source = tag.removesuffix("/text_summary")
    config: Config = {}
    seen: Counter[str] = Counter()
    for match in _SETTING.finditer(re.sub(r"</?br ?/?>", "\n", text).replace("&nbsp;", " ")):
        key = (match["row"] or match["key"] or match["flag"]).strip(" -:")
        if key and key != "param":
            seen[key] += 1
            value = (match["cell"] or match["value"] or match["argument"] or "").strip().strip("\"'")
            config[f"{source}: {key}" if seen[key] == 1 else f"{source} #{seen[key]}: {key}"] = " ".join(value.split())
    return config or {source: text.strip()[:1000]}


def seed_of(config: Config) -> int | None:
    keys = sorted((key for key in config if SEED_KEY.search(key) and config[key].isdecimal()), key=len)
    return int(config[keys[0]][:30]) if keys else None


def resume_differences(earlier: Config, later: Config) -> list[str]:
    """The settings that differ by more than paths, dates, length and the checkpoint to resume from."""
    return [
        key
        for key in earlier
        if key in later
        and DATE.sub("", earlier[key]) != DATE.sub("", later[key])
        and not (INCIDENTAL_KEY.search(key) or LENGTH_KEY.search(key))
        and not (PATH_KEY.search(key) and not (_is_number(earlier[key]) and _is_number(later[key])))  # not `drop_path`
        and not (_PATH.search(earlier[key]) or _PATH.search(later[key]))
    ]


def apart_from_seed(config: Config) -> frozenset[tuple[str, str]]:
    """The settings that all seeds of an experiment share."""
    shared = (key for key in config if not SEED_KEY.search(key) and not INCIDENTAL_KEY.search(key))
    return frozenset((key, config[key] if _is_number(config[key]) else generic(config[key])) for key in shared)


def _is_number(text: str) -> bool:
    try:
        return not 1.4e9 < float(text) < 2e9 or float(text) % 1000 == 0  # else it is a time stamp
    except ValueError:
        return False
