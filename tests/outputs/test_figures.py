import math

import numpy as np
import pytest
from kit import DATA, SAMPLES, chromium, hparams, line, load, log, point

import tbsummary
from tbsummary.outputs import curves


def drawn(axes):
    return {one.get_label().partition(": ")[2]: one.get_xydata() for one in axes.lines if ": " in one.get_label()}


def test_pair_with_its_best_point_and_resume_mark():
    summary = load(SAMPLES / "large_seed1")
    (axes,) = summary.plot("loss").axes
    assert set(drawn(axes)) == {"train/loss", "valid/loss", "test/loss"}
    (star,) = [one.get_xydata()[0].tolist() for one in axes.lines if one.get_marker() == "*"]
    assert star == summary.best("loss")[["step", "valid"]].iloc[0].tolist()
    assert [one.get_xdata()[0] for one in axes.lines if one.get_linestyle() == ":"] == [1200]


def test_seeds_are_one_line_with_a_band():
    figure = load(SAMPLES).plot()
    assert [axes.get_title("left") for axes in figure.axes] == ["accuracy", "loss"]
    assert len(figure.axes[0].collections) == 6
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_x_axes(run):
    log(
        run,
        line("train/loss", range(0, 41, 10), pace=2),
        line("epoch", range(0, 41, 20), pace=2, value=lambda s: s / 20),
        point("val/loss", 30, 61),
    )
    log(run, line("wobble", [0, 10, 20], value=lambda step: step % 20), name="other")
    summary = load(run)
    assert [drawn(summary.plot("loss", x).axes[0])["val/loss"][0, 0] for x in ("step", "train_time", "epoch")] == [
        30,
        60,
        1.5,
    ]
    with pytest.raises(tbsummary.Error, match="does not rise"):
        summary.plot(x="wobble")
    with pytest.raises(tbsummary.Error, match="Nearest: 'loss'"):
        summary.plot("los")


def test_smoothing_is_tensorboards_debiased_average():
    smooth = curves.smoothed(np.array([1, 3, math.nan, 5]), 0.5)
    assert smooth == pytest.approx([1, (0.5 + 3) / 1.5, math.nan, (0.25 + 1.5 + 5) / 1.75], nan_ok=True)


def test_thinning_keeps_spikes(run):
    log(run, line("loss", range(20_000), value=lambda step: {777: 9, 13_001: -9}.get(step, 0)))
    shown = drawn(load(run).plot().axes[0])["loss"]
    assert len(shown) < 1300
    assert {(0, 0), (777, 9), (13_001, -9), (19_999, 0)} <= set(map(tuple, shown))


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF"), ("html", b"<!doctype")]
)
def test_report_formats_take_any_tag(run, tmp_path, cli, kind, start):
    log(run, line("train/$x^$ <b>损失\x1b", range(5)), line("val/$x^$ <b>损失\x1b", range(5), value=math.nan))
    assert cli("report", run, "-o", tmp_path / f"report.{kind}").code == 0
    content = (tmp_path / f"report.{kind}").read_bytes()
    assert content.lstrip().startswith(start)
    assert kind in ("png", "pdf") or "<b>损失".encode() not in content


def test_report_on_all_real_logs_at_once(tmp_path, cli):
    assert cli("report", DATA, "-o", tmp_path / "report.html", "--x", "train_time", "--smoothing", "0.6").code == 0
    assert (tmp_path / "report.html").read_text().count("<img") == 12


@pytest.mark.browser
def test_page_of_500_tags_is_short_and_asks_the_network_for_nothing(logs, tmp_path, cli):
    for lr in (1, 2):
        layers = [line(f"group{n % 10}/<img src=//x>{n}", range(20)) for n in range(498)]
        log(
            logs / f"lr{lr}",
            hparams(lr=lr, width=8),
            line("train/loss", range(20)),
            line("val/loss", [9, 19], 9),
            *layers,
        )
    cli("report", logs, "-o", tmp_path / "report.html")
    with chromium() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth > 0)") == [True] * 12
        assert page.locator(".sparks div").count() == 487
        assert page.evaluate("document.body.scrollHeight") < 4000
        assert page.locator("h2:text('differ') + div th").all_inner_texts() == ["run", "lr"]
