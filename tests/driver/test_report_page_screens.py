"""The page of --html on phones, desktops and paper, light and dark.

With $SCREENSHOTS set to a folder, each test leaves a picture there.
"""

import base64
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from browser import Browser
from harness import report_of, shared_path
from tiny_models import INT8_MODEL, random_floats, save_model

PHONE, DESKTOP = (390, 844), (1280, 720)
SCREENS = [
    pytest.param(
        (size, scheme),
        id=f"{size[0]}-{scheme}",
        marks=() if (size, scheme) == (PHONE, "dark") else pytest.mark.slow,
    )
    for size in (PHONE, (1024, 768), DESKTOP)
    for scheme in ("light", "dark")
]
BOX = "e.getBoundingClientRect().toJSON()"
INDEX = "Number(e.dataset.layer)"
ROWS = "tbody tr[data-layer]"
RAM = 400 * 1024


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(params=SCREENS)
def browser(chromium, request):
    size, scheme = request.param
    chromium.resize(*size)
    chromium.emulate(scheme)
    yield chromium
    if folder := os.environ.get("SCREENSHOTS"):
        chromium.screenshot(Path(folder) / f"{request.node.name}.png")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Makes a model's page once, and returns it with the report."""
    made = {}

    def page(*words):
        if words not in made:
            path = tmp_path_factory.mktemp("page") / "page.html"
            made[words] = path, report_of("inspect", *words, "--html", path)
        return made[words]

    return page


@pytest.fixture
def show(browser, pages):
    def show(*words):
        path, report = pages(*words)
        browser.open(path)
        browser.settle()
        return report

    return show


@pytest.fixture
def mobilenet(show):
    model = shared_path("cases/tflite/mobilenet_v2/model.tflite")
    return show(model, "--target", "cortex-m4", "--ram", RAM)


@pytest.fixture(scope="module")
def residual(tmp_path_factory):
    """RAM peaks in `widest`, which does not read the tensor `kept` that waits for the sum."""
    nodes = [
        helper.make_node("MatMul", ["x", "same"], ["kept"], "skip"),
        helper.make_node("MatMul", ["kept", "up"], ["a"], "expand"),
        helper.make_node("MatMul", ["a", "big_matrix"], ["hidden"], "widest"),
        helper.make_node("Relu", ["hidden"], ["b"], "rectifier"),
        helper.make_node("MatMul", ["b", "down"], ["c"], "project"),
        helper.make_node("Add", ["c", "kept"], ["d"], "sum"),
        helper.make_node("CumSum", ["d", "axis"], ["y"], "running\N{RIGHT-TO-LEFT OVERRIDE}total"),
    ]
    shapes = {"same": (16, 16), "up": (16, 128), "big_matrix": (128, 128), "down": (128, 16)}
    weights = {name: random_floats(*shape) for name, shape in shapes.items()}
    weights["axis"] = np.array(0)
    path = tmp_path_factory.mktemp("residual") / "model.onnx"
    return save_model(path, nodes, {"x": (64, 16)}, ["y"], weights), "--target", "x86-avx2"


def box(browser, selector):
    return browser.each(selector, BOX)[0]


def is_inside(inner, outer, sides=(("left", "right"), ("top", "bottom"))):
    return all(outer[a] - 1 <= inner[a] and inner[b] <= outer[b] + 1 for a, b in sides)


def is_on_screen(browser, selector):
    """Its top and bottom are inside both the window and the view that scrolls it."""
    window = {"top": 0, "bottom": browser.evaluate("visualViewport.height")}
    view = browser.each(selector, "e.closest('.view').getBoundingClientRect().toJSON()")[0]
    inner = box(browser, selector)
    return all(is_inside(inner, outer, [("top", "bottom")]) for outer in (window, view))


def selected_name(browser):
    return browser.each("#panel p.name")[0]


def test_the_whole_map_is_in_sight(browser, mobilenet):
    for _ in range(2):
        width = browser.evaluate("visualViewport.width")
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        view, card = box(browser, "#map .view"), box(browser, "#map")
        assert is_inside(view, card)
        assert all(is_inside(each, view) for each in browser.each(".block, .column, .peak", BOX))
        assert all(is_inside(each, card) for each in browser.each("#map .bar *", BOX))
        browser.resize(width - 20, browser.evaluate("innerHeight"))
        browser.settle()


def test_the_map_stays_on_its_axis(browser, mobilenet):
    for key in ("ArrowRight", "ArrowRight", "+", "ArrowLeft", "-"):
        browser.press(key)
        browser.each("#map .view", "(e.scrollTop = 100)")  # as a browser does to show an element
        browser.settle()
        lines = [each["y"] for each in browser.each(".grid", BOX)]
        labels = browser.each(".axis text", BOX)[2:-1]
        assert [each["y"] + each["height"] / 2 for each in labels] == pytest.approx(lines, abs=2)


def test_the_peak_is_marked_with_all_that_is_alive(browser, show, residual):
    report = show(*residual, "--ram", "1M")
    room = (2**20 - report["arena_bytes"]) / 1024
    assert f"{room:.0f} KiB of --ram 1 MiB is left" in browser.each("#peak")[0]
    browser.click("#peak button")
    assert selected_name(browser) == "widest"
    assert box(browser, ".peak rect")["x"] == pytest.approx(
        box(browser, ".column.selected .slot")["x"], abs=2
    )
    alive = browser.each("#panel h3", "[e.textContent, e.nextSibling.textContent]")
    assert re.match(r"kept.*4,096 bytes", dict(alive)["Also alive"])


def test_the_layers_that_are_not_tuned_come_first(browser, show, residual):
    layers = show(*residual)["layers"]
    untuned = [i for i, layer in enumerate(layers) if not layer["tuned"]]
    assert box(browser, "#untuned")["bottom"] < box(browser, "#map")["top"]
    assert browser.each("#untuned h2")[0].startswith(f"{len(untuned)} of {len(layers)} layers")
    browser.click("#untuned h2 button")
    assert browser.each(ROWS, INDEX) == untuned


def test_enter_selects_what_the_search_finds(browser, show, residual):
    show(*residual)
    wanted = {"rectifier": "widest", "hidden": "widest", "big_matrix": "widest", "kept": "skip"}
    for words, name in (wanted | {"generated": "running"}).items():
        browser.press("Escape", "/", *words, "Enter")
        assert selected_name(browser).startswith(name)
        assert is_on_screen(browser, "tr.selected")


def test_the_keyboard_keeps_the_selection_in_sight(browser, mobilenet):
    browser.press("ArrowUp")
    assert browser.each("tr.selected", INDEX) == [len(mobilenet["layers"]) - 1]
    for key, selector in [("ArrowUp", "tr"), ("ArrowLeft", ".column"), ("ArrowUp", "tr")]:
        for _ in range(12):
            browser.press(key)
            assert is_on_screen(browser, f"{selector}.selected")


def test_numbers_in_the_panel_stay_whole(browser, mobilenet):
    browser.click("#peak button")
    lines_of_each_number = """[...e.childNodes].filter((node) => node.data).flatMap((node) =>
        [...node.data.matchAll(/\\d[\\d,.]*\\d/g)].map((number) => {
            const range = new Range();
            range.setStart(node, number.index);
            range.setEnd(node, number.index + number[0].length);
            return range.getClientRects().length;
        }))"""
    lines = browser.each("#panel :is(dd, small)", lines_of_each_number)
    assert {count for counts in lines for count in counts} == {1}
    assert browser.each("#panel .view", "e.scrollWidth - e.clientWidth") == [0]


def test_every_row_is_printed(browser, mobilenet):
    everything = list(range(len(mobilenet["layers"])))
    rows = f"[...document.querySelectorAll('{ROWS}')].map((e) => {INDEX})"
    browser.evaluate(f"addEventListener('beforeprint', () => (window.printed = {rows}))")
    document = base64.b64decode(browser.send("Page.printToPDF", preferCSSPageSize=True)["data"])
    assert browser.evaluate("printed") == everything
    assert len(re.findall(rb"/Type /Page\b", document)) >= 3
    browser.resize(980, 740)  # a sheet of Letter, less its margins
    browser.emulate("dark", "print")
    for holder in ("#table .view", "#table", "body"):
        assert all(is_inside(row, box(browser, holder)) for row in browser.each(ROWS, BOX))


def test_titles_tell_models_apart(browser, show, tmp_path):
    for folder in ("small", "large"):
        (tmp_path / folder).mkdir()
        show(shutil.copy(INT8_MODEL, tmp_path / folder), "--target", "c")
        assert browser.evaluate("document.title") == f"{folder}/model.tflite for c"
        assert browser.each("h1") == [f"{folder}/model.tflite"]


def test_a_negation_that_a_sigmoid_shares_keeps_its_name(browser, show):
    report = show(shared_path("cases/reports/awkward_names/model.onnx"))
    for operators in (
        ["".join(layer["ops"]) for layer in report["layers"]],
        browser.each("td:nth-child(3)"),
    ):
        assert (operators.count("Neg"), operators.count("Sigmoid")) == (1, 1)


def test_a_right_to_left_override_is_escaped(browser, show, residual):
    show(*residual)
    browser.press("ArrowUp")
    assert selected_name(browser) == r"running\xe2\x80\xaetotal"
    assert "\N{RIGHT-TO-LEFT OVERRIDE}" not in browser.each("body", "e.outerHTML")[0]
