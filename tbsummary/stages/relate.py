"""Decides, from outlines alone, which folders continue one another and which runs are seeds of one experiment."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from tbsummary import naming, settings
from tbsummary.model import Finding, Outline, Plan
from tbsummary.options import Options, matches
from tbsummary.resumes import resuming_series, span_of
from tbsummary.text import count, natural, some


def relate(outlines: Iterable[Outline], options: Options, title: str) -> tuple[Plan, list[Finding]]:
    plan = Plan()
    findings: list[Finding] = []
    families = defaultdict(list)
    runs = []
    for outline in outlines:
        if options.join == "never" or outline.stated:
            runs.append(outline)
        else:
            families[_family(outline.folder, options.join)].append(outline)
    for family in families.values():
        runs += _join(
            sorted(family, key=lambda outline: (outline.began, natural(outline.name))), options, plan, findings
        )
    _group(sorted(runs, key=lambda run: natural(run.name)), options, title, plan, findings)
    return plan, findings


def likely_experiment(folder: str, options: Options) -> Hashable:
    """A guess from the name alone. Folders with the same one are read together, which saves reading them twice."""
    if (stated := _stated_group(folder, options)) is not None:
        return "group", stated
    return ("folder", folder) if naming.seed_in(folder) is None else ("seeds", naming.generic(folder))


def _family(folder: str, join: str) -> Hashable:
    family = naming.family(folder)
    if join != "always":
        return family
    if len(family) > 1 and family[-1] == folder.rpartition("/")[2] and not folder.startswith("/".join(family[:-1])):
        return family  # the counter or date is further up, as in `20240101_120000/vis_data`
    return folder.rpartition("/")[0], tuple(re.findall(r"(?i)(?:seed|fold)[_=-]?\d+", folder))


def _join(family: list[Outline], options: Options, plan: Plan, findings: list[Finding]) -> list[Outline]:
    """The runs that are left once later folders have joined earlier ones, each outlined as a whole."""
    runs: list[Outline] = []
    openings: set[Hashable] = set()  # in a sweep all open alike, which spares comparing each with all the others
    for later in family:
        opening = tuple((key, span.first) for key, span in later.opening.spans.items()) if later.opening else ()
        hopeless = openings == {opening} and not (options.join == "always" and options.restarts != "separate")
        openings.add(opening)
        fitting = [] if hopeless else _earlier(later, runs, options, findings)
        if not fitting:
            runs.append(later)
            continue
        earlier, *rivals = fitting
        plan.joins[later.name] = earlier.name
        runs.remove(earlier)
        runs.append(earlier._replace(closing=later.closing, ended=later.ended) if later.closing else earlier)
        what = "continues it" if later.opening else "holds only evaluation, so it joins this run"
        why = "`join` says always" if options.join == "always" else "names and settings agree (`join=never` parts them)"
        message = f"The folder {later.name} {what}; {why}."
        if rivals:
            message += f" This run is the latest that fits, but so does {some(r.name for r in rivals)}; `runs` can say."
        findings.append(Finding("joined", "warning" if rivals else "info", earlier.name, message))
    return runs


def _earlier(later: Outline, runs: list[Outline], options: Options, findings: list[Finding]) -> list[Outline]:
    """The runs that a folder can belong to, the latest first."""
    always = options.join == "always"
    before = [
        run for run in reversed(runs) if run.opening and run.folder != later.folder and run.ended <= later.began
    ]  # fmt: skip
    if later.opening is None:
        fitting = [run for run in before if always or run.curves.isdisjoint(later.curves)]
    else:
        fitting = [run for run in before if _can_resume(later, run, always)]
        if always and not fitting and options.restarts != "separate":
            fitting = before
    if always:
        return fitting[:1]

    fitting = [run for run in fitting if naming.differ_by_one_counter(run.folder, later.folder)]
    agreeing = [run for run in fitting if not settings.resume_differences(run.config, later.config)]
    if agreeing and later.opening:
        return _likeliest(later, agreeing)
    if len(agreeing) == 1:
        return agreeing
    if agreeing:
        reason = f"it could belong to any of {some(run.name for run in agreeing)}. `runs` can say which"
    elif fitting:
        differences = some(settings.resume_differences(fitting[0].config, later.config))
        reason = f"it could belong to {fitting[0].name}, but their settings differ: {differences}. `runs` can join them"
    else:
        return []
    findings.append(Finding("not-joined", "info", later.name, f"Kept as a run of its own: {reason}."))
    return []


def _can_resume(later: Outline, run: Outline, always: bool) -> bool:
    assert later.opening is not None
    assert run.opening is not None
    assert run.closing is not None
    judge = resuming_series(later.opening, run.opening)
    if judge is None or always:
        return judge is not None
    # A run that stopped long before that step cannot have written the checkpoint.
    new, old = span_of(later.opening, judge), span_of(run.closing, judge)
    return judge in run.opening.spans and new.first <= 1.5 * old.last + 3 * max(new.interval, old.interval)


def _likeliest(later: Outline, runs: list[Outline]) -> list[Outline]:
    """Of several runs that a folder could resume, those that end just where it begins; else all."""
    assert later.opening is not None
    new, clock = later.opening.main, later.opening.clock
    lasts = [span_of(run.closing, clock).last for run in runs if run.closing]
    return [run for run, last in zip(runs, lasts, strict=True) if 0 <= new.first - last <= new.interval] or runs


def _stated_group(run: str, options: Options) -> str | None:
    return next((name for name, globs in options.group.items() if any(matches(run, glob) for glob in globs)), None)


def _group(runs: list[Outline], options: Options, title: str, plan: Plan, findings: list[Finding]) -> None:
    by_name: dict[str, list[tuple[int, Outline]]] = defaultdict(list)
    for run in runs:
        if (stated := _stated_group(run.name, options)) is not None:
            plan.experiments[run.name] = naming.safe(stated)
        elif (seed := naming.seed_in(run.folder)) is not None:
            by_name[naming.generic(run.folder)].append((seed, run))
        elif (seed := settings.seed_of(run.config)) is not None:
            by_name[naming.generic(run.folder, seed)].append((seed, run))

    taken = {run.name for run in runs} | set(plan.experiments.values())
    for pattern, named_alike in by_name.items():
        groups = _by_settings(named_alike)
        for shared, members in groups.items():
            seeds = _one_for_each_seed(members)
            if len(seeds) < 2:
                continue
            name = naming.without_gaps(pattern) or title
            own = sorted(shared - frozenset.intersection(*groups))[:3]
            if own:
                name += "_" + ",".join(f"{key.rpartition(': ')[2]}={value[:30]}" for key, value in own).replace(
                    "/", "_"
                )
            name = naming.unused(naming.safe(name), taken)
            taken.add(name)
            plan.experiments |= {run.name: name for run in seeds.values()}
            message = (
                f"{count(len(seeds), 'run')} differ only by seed ({some(map(str, sorted(seeds)), 8)}), and so are one "
                "experiment. `group` can say otherwise."
            )
            if repeats := [run.name for seed, run in members if seeds[seed] is not run]:
                message += f" Not counted, since another run has the same seed: {some(repeats)}."
            findings.append(Finding("seeds", "info", name, message))


def _by_settings(members: list[tuple[int, Outline]]) -> dict[frozenset[tuple[str, str]], list[tuple[int, Outline]]]:
    groups = defaultdict(list)
    for seed, run in members:
        groups[settings.apart_from_seed(run.config)].append((seed, run))
    if len(groups) == 2 and frozenset() in groups:  # a run that was killed before it logged its hparams
        return {frozenset(): members}
    return groups


def _one_for_each_seed(members: list[tuple[int, Outline]]) -> dict[int, Outline]:
    """Of runs with the same seed: the one that logs what the others do, then the longest, then the latest."""

    def labels(run: Outline) -> frozenset[str]:
        return frozenset(run.opening.spans) if run.opening else run.curves

    usual = Counter(labels(run) for _, run in members)

    def merit(member: tuple[int, Outline]) -> tuple[int, int, bool, float]:
        run = member[1]
        return usual[labels(run)], run.closing.main.last if run.closing else 0, "/writer_" not in run.name, run.began

    return dict(sorted(members, key=merit))
