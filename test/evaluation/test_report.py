import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pointsight.errors import PointsightError
from pointsight.evaluation import view as limits
from pointsight.evaluation.answer import Answer
from pointsight.evaluation.evaluate import Evaluation
from pointsight.evaluation.picture import save_picture
from pointsight.evaluation.report import Report, write_report
from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose
from pointsight.geometry.pose import invert
from pointsight.io.palette import COLOURS

MARKUP = '</script><img src=x onerror="document.title=1">/*script*/$\\frac$'[:60]
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ^NOTFOUND", "--no-proxy-server"]
PIXELS = """([red, green, blue]) => {
    const canvas = document.getElementById("canvas");
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const wanted = new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
    return new Uint32Array(data.buffer).filter((pixel) => pixel === wanted).length;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def show(browser):
    """Opens a report offline. Any script error, or any request but the file's own, fails the test."""
    page, problems = browser.new_page(offline=True, viewport={"width": 1300, "height": 900}), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: None if request.is_navigation_request() else problems.append(request.url))

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert not problems


def test_the_report_scrubs_orbits_and_shows_the_worst_frame(drive, truth, result_bag, run_eval, show, tmp_path):
    scans = drive()
    road = replace(scans[7].labels, label=np.zeros(900, "u2"))
    scans[7] = replace(scans[7], boxes=scans[7].boxes[:0], labels=road)
    results = result_bag(tmp_path / "results", scans, latency=lambda at: 30 + at)
    run_eval(results, "--truth", truth, "--baseline", truth, "--gate", "iou/car>90", "--report", tmp_path / "r.html")
    page = show(tmp_path / "r.html")
    assert "95" in page.get_by_title("ap/car/bev/all").inner_text()
    assert "Passed: iou/car > 90" in page.inner_text("#notes")
    for title in ("Precision and recall", "Errors by range", "Point labels", "Latency"):
        assert page.locator("section", has_text=title).locator("polyline, tbody tr").count()

    building = list(COLOURS["building"])
    assert page.evaluate(PIXELS, building) > 500
    page.fill("#scrub", "7")
    assert (page.inner_text("#position"), page.evaluate(PIXELS, building)) == ("8 of 20", 0)
    page.click("text=True labels")
    assert page.evaluate(PIXELS, building) > 500
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#position") == "9 of 20"
    page.click("#worst button")
    assert "2 missed · 56% mislabelled" in page.inner_text("#caption")

    def picture():
        return page.evaluate("document.getElementById('canvas').toDataURL()")

    pictures = set()
    for mode in page.locator("#modes button").all_inner_texts():
        page.get_by_role("button", name=mode, exact=True).click()
        pictures.add(picture())
    page.drag_and_drop("#canvas", "#canvas", source_position={"x": 300, "y": 200}, target_position={"x": 400, "y": 250})
    assert len(pictures | {picture()}) == 7
    page.click("#play")
    page.locator("#position", has_not_text="8 of 20").wait_for()


def test_without_truth_it_shows_the_view_and_the_timings(drive, result_bag, show, tmp_path):
    write_report(tmp_path / "r.html", result_bag(tmp_path / "results", drive(3), latency=lambda _: 25))
    page = show(tmp_path / "r.html")
    assert "25" in page.get_by_title("latency/p50").inner_text()
    assert page.evaluate(PIXELS, list(COLOURS["car"])) > 100
    assert page.locator("#worst").is_hidden()


@pytest.fixture
def table(drive, result_bag, tmp_path):
    """Results in a camera's frame: a cube on a wide table, with a sure grasp and a hopeless one beside it."""
    rng = np.random.default_rng(0)
    boxes = Boxes.upright(
        [[0.7, 0, -0.01, 0.8, 1.2, 0.02, 0], [0.6, 0, 0.03, 0.06, 0.06, 0.06, 0]], ["support", "object"]
    )
    xyz = rng.uniform(-0.5, 0.5, (900, 3)) * (0.8, 1.2, 0) + (0.7, 0, 0)
    grasps = Boxes.upright([[0.6, y, 0.05, 0.02, 0.08, 0.05, 0] for y in (0.1, 0)], "grasp", [0, 1], 1)
    grasps = replace(grasps, rotation=grasps.rotation * (1, -1, -1))
    (scan,) = drive(1)
    labels = replace(scan.labels, names=("support",), label=np.zeros(900, "u2"))
    scan = replace(scan, cloud=Cloud(xyz.astype("f4")), boxes=boxes, labels=labels, flow=None)
    return result_bag(tmp_path / "table", [scan], "camera", invert(optical_pose((0, 0, 0.6), 0, 0.7)), grasps=grasps)


def test_the_picture_shows_each_objects_best_grasp_upright_and_close(table, tmp_path):
    save_picture(table, tmp_path / "table.png")
    with Image.open(tmp_path / "table.png") as image:
        pixels = np.asarray(image)[:740, :, :3]
    rows, columns = np.nonzero((pixels == (0, 255, 0)).all(2))
    assert np.ptp(rows) > 200 and abs(columns.mean() - 800) < 50
    assert np.ptp(columns[rows < rows.min() + 50]) < 15 and np.ptp(columns) > 150  # the wrist is on top
    assert not (pixels == (255, 0, 0)).all(2).any()


def test_the_report_shows_each_objects_best_grasp(table, show, tmp_path):
    write_report(tmp_path / "r.html", table)
    page = show(tmp_path / "r.html")
    assert page.evaluate(PIXELS, [0, 255, 0]) > 400 and page.evaluate(PIXELS, [255, 0, 0]) == 0
    page.get_by_role("button", name="Grasps").click()
    assert page.evaluate(PIXELS, [0, 255, 0]) == 0


def test_names_from_the_bag_stay_text(drive, truth_bag, run_eval, show, tmp_path):
    scans = [
        replace(
            scan,
            boxes=replace(scan.boxes, name=np.array([MARKUP, "__proto__"])),
            labels=replace(scan.labels, names=("constructor", "<!--<script>", MARKUP)),
        )
        for scan in drive(2)
    ]
    bag = truth_bag(tmp_path / "<img src=x>", scans)
    run_eval(bag, "--truth", bag, "--report", tmp_path / "r.html")
    page = show(tmp_path / "r.html")
    assert (page.title(), page.locator("img").count()) == ("<img src=x> · pointsight", 0)
    assert MARKUP in page.inner_text("#legend")


def test_the_report_is_under_30_mb_for_a_long_crowded_recording(drive, tmp_path):
    rng = np.random.default_rng(0)
    boxes = Boxes.upright(rng.uniform(-299, -100, (80, 7)), "car", rng.random(80), 4_000_000_000)
    cloud = Cloud(rng.normal(0, 20, (limits.ALL_POINTS // limits.MOST_FRAMES + 500, 3)).astype("f4"))
    scan, scorer, view = (
        replace(drive(1)[0], cloud=cloud, boxes=boxes, labels=None, flow=None),
        Scorer(),
        limits.View(Rules()),
    )
    verdict = scorer.add(scan, boxes)
    for _ in range(100 * limits.MOST_FRAMES):
        view.add(scan, Answer(boxes), verdict, 100 * limits.MOST_FRAMES)
    Report("long", "", Evaluation([scorer.tally()], []), view).save(tmp_path / "r.html")
    assert 20e6 < (tmp_path / "r.html").stat().st_size < 28e6  # the scores and the tables may add 1 MB


def test_the_picture_shows_the_frame_asked_for(drive, result_bag, tmp_path):
    first, second = drive(2)
    second = replace(second, labels=replace(second.labels, names=("road", "vegetation", "$\\oops$")))
    results = result_bag(tmp_path / "results", [first, second])
    for frame, name, absent in ((None, "building", "vegetation"), (1, "vegetation", "building")):
        save_picture(results, tmp_path / "frame.png", frame)
        with Image.open(tmp_path / "frame.png") as image:
            pixels = np.asarray(image)[:700, :, :3].astype(int)
        near = [(np.abs(pixels - COLOURS[colour]).sum(2) < 60).sum() for colour in (name, absent)]
        assert near[0] > 100 > near[1]
    with pytest.raises(PointsightError, match="no frame 2"):
        save_picture(results, tmp_path / "frame.png", 2)
