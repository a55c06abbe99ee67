import math

import pytest
from kit import DAY, EPOCH, line, log, point, values_in

import tbsummary

TRAIN = line("train/r", range(100, 1001, 100), pace=0.1)


def summarise(tmp_path, *events, tests=(), **arguments):
    train = {"e": [log(tmp_path / "train", TRAIN, *events)]}
    test = {"e": [log(tmp_path / "test", list(tests))]} if tests else {}
    summarizer = tbsummary.TensorboardSummarizer(
        train, test, tensorboard_output_summary_folder=tmp_path / "out", **arguments
    )
    summarizer.make_tensorboard_summary()
    return summarizer, values_in(tmp_path / "out/e")


def test_data_and_anchors(tmp_path):
    summarizer, written = summarise(tmp_path, point("valid/r", 300, 25, 7), tests=[point("test/r", 500, DAY, 8)])
    assert summarizer.test_data == {"e": {"test/r": [{"score": 8, "time": EPOCH + DAY, "steps": 500}]}}
    assert {label: len(points) for label, points in summarizer.train_data["e"].items()} == {"train/r": 10, "valid/r": 1}
    assert (written["valid/r"], written["test/r"]) == ([(0, 0, 100), (300, 20, 7)], [(0, 0, 100), (500, 40, 8)])


def test_tag_map_leaves_the_rest_out(tmp_path):
    labels = {"train/r": "train/Reward", "valid/r": "valid/Reward", "r": "test/Reward"}
    events = point("valid/r", 300, 25), point("valid/other", 300, 25)
    _, written = summarise(tmp_path, *events, tests=[point("r", 500, DAY)], tensorboard_tags_to_labels_map=labels)
    assert set(written) == set(labels.values())


def test_test_file_stays_test_under_a_label_without_a_split_word(tmp_path):
    labels = {"train/r": "reward", "test/r": "score"}
    summarizer, written = summarise(
        tmp_path, tests=line("test/r", [200, 600], DAY), tensorboard_tags_to_labels_map=labels
    )
    assert list(summarizer.test_data["e"]) == ["score"]
    assert written["score"][1:] == [(200, 10, 200), (600, 50, 600)]


def test_milestones(tmp_path):
    _, written = summarise(
        tmp_path, line("valid/r", range(200, 1001, 200), 11, 0.1), eval_min_mega_steps=[0.0001, 0.00065]
    )
    assert [row[0] for row in written["valid/r"]] == [0, 200, 800]
    assert written["train/r"][-1][0] == 700


@pytest.mark.parametrize("logged", [[0, 300], [1], [300, 5000], [300, 300], [800, 200]])
def test_steps_that_break_the_original(tmp_path, logged):
    _, written = summarise(
        tmp_path, tests=[point(tag, step, DAY + n) for n, step in enumerate(logged) for tag in ("test/r", "test/alone")]
    )
    assert [row[0] for row in written["test/r"]] == sorted({0, *logged})
    assert [row[0] for row in written["test/alone"] if not math.isnan(row[2])] == sorted(set(logged))


def test_pauses_stay(tmp_path):
    paths = [log(tmp_path / "a", TRAIN), log(tmp_path / "b", line("train/r", [1100, 1200], at=DAY))]
    tbsummary.TensorboardSummarizer({"e": paths}, {}, None, None, tmp_path / "out").make_tensorboard_summary()
    assert values_in(tmp_path / "out/e")["train/r"][10] == (1100, DAY, 1100)
    with pytest.raises(tbsummary.Error, match="Nearest: 'e'"):
        tbsummary.TensorboardSummarizer({"e": paths}, {"ee": paths})
