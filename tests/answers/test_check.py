import subprocess

import pytest
from kit import DAY, ROOT, blocks, line, log, point, script


def learner(folder, rate):
    """Two steps a second, and a validation reward of `rate` times the step, evaluated a day later."""
    log(folder, line("train/reward", range(301), pace=0.5))
    log(folder, line("val/reward", [100, 200, 300], at=DAY, value=lambda step: rate * step))


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--reach val/reward>=300", 0),
        ("--reach valid/reward>=301", 1),
        ("--reach valid/reward>=301 --require any", 0),
        ("--reach valid/reward>=450 --require mean", 0),
        ("--reach valid/reward>=451 --require mean", 1),
        ("--reach valid/reward<=200 --reach train/reward>=300", 0),
        ("--reach valid/reward>=200 --within-steps 199", 1),
        ("--reach valid/reward>=1 --within-steps 50", 1),
        ("--reach valid/reward>=200 --within-time 1m40s", 0),
        ("--reach valid/reward>=200 --within-time 99", 1),
        ("--min-speed 2", 0),
        ("--min-speed 2.1", 1),
        ("--reach valid/bleu>=1", 125),
        ("--reach valid/reward>180", 125),
        ("--reach valid/reward>=1 --within-time soon", 125),
        ("--reach valid/reward>=1 --no-such-flag", 125),
        ("--reach valid/reward>=1 --exclude nothing --strict", 125),
        ("", 125),
    ],
)
def test_exit_codes(logs, cli, flags, code):
    learner(logs / "slow", 1)
    learner(logs / "quick", 2)
    assert cli("check", logs, *flags.split()).code == code


def test_messages(run, cli):
    learner(run, 1)
    failed = cli("check", run, "--reach", "valid/reward>=500").out
    assert "FAIL valid/reward >= 500" in failed
    assert "run: 300 at step 300" in failed
    assert "Nearest: 'val/reward'" in cli("check", run, "--reach", "val/rewrd>=1").err
    assert "'valid/reward>=180'" in cli("check", run, "--reach", "high").err
    assert "1h30m" in cli("check", run, "--reach", "reward>=1", "--within-time", "2 weeks").err
    assert cli("check", run / "nowhere", "--reach", "reward>=1").code == 125


@pytest.mark.parametrize(("tolerance", "code"), [("0", 1), ("9%", 1), ("11%", 0), ("29", 1), ("31", 0), ("a bit", 125)])
def test_baseline(tmp_path, cli, tolerance, code):
    learner(tmp_path / "good", 1)
    learner(tmp_path / "new", 0.9)
    assert cli("check", tmp_path / "new", "--baseline", tmp_path / "good", "--tolerance", tolerance).code == code


def test_threshold_is_met_by_its_float32(run, cli):
    log(run, point("val/acc", 1, 1, 0.9))
    assert cli("check", run, "--reach", "val/acc>=0.9").code == 0


def test_unplaced_point_counts_only_without_limits(run, cli):
    learner(run, 1)
    log(run, point("test/reward", 0, 2 * DAY, 500))
    assert cli("check", run, "--reach", "test/reward>=500").code == 0
    assert cli("check", run, "--reach", "test/reward>=500", "--within-steps", "10").code == 125


def test_step_limit_counts_training_steps_where_a_pair_counts_epochs(run, cli):
    log(
        run,
        line("train/batch", range(1001)),
        line("train/loss", range(10), 100, 100),
        line("val/loss", range(10), 100.1, 100),
    )
    assert [cli("check", run, "--reach", "valid/loss>=4", "--within-steps", limit).code for limit in (499, 500)] == [
        1,
        0,
    ]


def test_run_without_the_metric_is_no_failure(logs, cli):
    learner(logs / "whole", 1)
    log(logs / "crashed", line("train/reward", range(3)))
    assert [cli("check", logs, "--reach", f"valid/reward>={bar}").code for bar in (1, 999)] == [125, 1]


TRAINING = """
from tensorboardX import SummaryWriter
weight = 0.0
with SummaryWriter("runs") as writer:
    for step in range(1, 51):
        weight -= {rate} * 2 * (weight - 3)
        writer.add_scalar("train/loss", (weight - 3) ** 2, step)
        writer.add_scalar("valid/loss", (weight - 3.01) ** 2, step)
"""


def test_git_bisect_finds_the_commit_that_made_training_worse(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    for number in range(9):
        training = "pass" if number == 4 else TRAINING.format(rate=0.1 if number < 6 else 0.001)  # one logs nothing
        (tmp_path / "train.py").write_text(f"{training}\n# {number}\n")
        git("add", "train.py")
        git("commit", "-m", f"change {number}")
    (recipe,) = [block for block in blocks(ROOT / "docs/answers.md", "sh") if block.startswith("git bisect")]
    script(recipe, tmp_path)
    assert git("log", "-1", "--format=%s", "refs/bisect/bad").strip() == "change 6"
    assert "# skip:" in git("bisect", "log")
