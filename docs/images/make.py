"""Takes the README's picture from a real TensorBoard, and draws the docs' figure. Needs the test extra and Chromium."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import tbsummary

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "tests"))
from kit import SAMPLES, chromium, tensorboard  # noqa: E402


def loss_charts(logdir, scratch):
    with tensorboard(logdir, scratch) as url, chromium(1500, 700) as page:
        page.wait_for_timeout(2000)
        page.goto(f"{url}#scalars&tagFilter=loss&_smoothingWeight=0")
        page.get_by_role("button", name="Relative").click()
        page.get_by_text("Ignore outliers in chart scaling").first.click()
        page.wait_for_timeout(3000)
        cards = page.locator("tf-scalar-card").all()[2::-1]
        shots = [Image.open(io.BytesIO(card.screenshot())) for card in cards]
    return [shots[index].crop((0, 0, shots[index].width, 238)) for index in (1, 0, 2)]


with tempfile.TemporaryDirectory() as scratch:
    tbsummary.rebuild(SAMPLES / "large_seed1", Path(scratch, "out"))
    rows = {
        "Before, in hours: a night lies in the middle of training, and the test pass has its own clock": SAMPLES
        / "large_seed1",
        "After: one history on one training clock": Path(scratch, "out"),
    }
    picture = Image.new("RGB", (1040, 570), "white")
    for row, (caption, logdir) in enumerate(rows.items()):
        ImageDraw.Draw(picture).text((12, 12 + 282 * row), caption, "black", ImageFont.load_default(19))
        for column, shot in enumerate(loss_charts(logdir, scratch)):
            picture.paste(shot, (12 + 342 * column, 44 + 282 * row))
    picture.save(HERE / "before-after.png", optimize=True)

tbsummary.load(SAMPLES).plot().savefig(HERE / "plot.png", dpi=110)
