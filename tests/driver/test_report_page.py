"""The page of --html, as Chromium draws it."""

import itertools
import re
import resource
import subprocess

import numpy as np
import pytest
from onnx import helper

from browser import Browser
from harness import INGOT, ingot, report_of, shared_path
from llama_models import cache_options, write_llama
from tflite_builder import with_signatures
from tiny_models import FLOAT_MODEL, INT8_MODEL, compiled, contents, random_floats, save_model
from toolchains import with_processor_share

ROWS = "tbody tr[data-layer]"
DASH = "\N{EN DASH}"
INDEX = "Number(e.dataset.layer)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a command's page, and returns its report."""

    def show(*words, fragment=""):
        report = report_of(*words, "--html", tmp_path / "page.html")
        browser.open(tmp_path / "page.html", fragment)
        return report

    return show


def column(browser, title):
    return browser.each(f"{ROWS} td:nth-child({browser.each('th').index(title) + 1})")


def total(browser, title):
    totals = browser.each(".total", "[...e.children].map((child) => child.textContent)")
    return next(texts[1:3] for texts in totals if texts[0] == title)


def edges(browser):
    return set(map(tuple, browser.each(".edge", "[e.dataset.from, e.dataset.to]")))


def residual_model(path, blocks):
    """Each block is two convolutions, and a sum with its input."""
    nodes, weights = [], {}
    for i in range(blocks):
        weights |= {f"{w}{i}": random_floats(4, 4, 3, 3, seed=i) for w in "vw"}
        nodes += [
            helper.make_node("Conv", [f"x{i}", f"v{i}"], [f"a{i}"], f"first{i}", pads=[1] * 4),
            helper.make_node("Conv", [f"a{i}", f"w{i}"], [f"b{i}"], f"second{i}", pads=[1] * 4),
            helper.make_node("Add", [f"b{i}", f"x{i}"], [f"x{i + 1}"]),
        ]
    return save_model(path, nodes, {"x0": (1, 4, 4, 4)}, [f"x{blocks}"], weights)


def drawn_blocks(browser):
    """Each block's facts from its tooltip, and its corners as (layers, bytes) by the axes."""
    width = browser.each(".column .slot", "e.width.baseVal.value")[0]
    ticks = browser.each(".grid", "e.getBBox().y")
    number, unit = browser.each(".axis text")[-len(ticks)].split()
    scale = float(number) * 1024 ** ["B", "KiB", "MiB"].index(unit) / (ticks[0] - ticks[1])
    found = browser.each(
        ".block",
        "[e.firstChild.textContent, e.dataset.layers,"
        " [...e.children[1].points].map(({x, y}) => [x, y])]",
    )
    for text, users, points in found:
        size, offset = re.search(r"([\d,]+) bytes? (?:at ([\d,]+)|in )", text).groups()
        yield {
            "text": text,
            "users": set(map(int, users.split())),
            "bytes": int(size.replace(",", "")),
            "offset": offset and int(offset.replace(",", "")),
            "corners": (np.array(points) - [width, ticks[0]]) * [1 / width, -scale],
            "pixel": scale,
        }


def check_map(browser, size):
    """Blocks are drawn where they say, inside the memory, and never on top of each other."""
    blocks = list(drawn_blocks(browser))
    for block in blocks:
        (_, low), (_, high) = block["corners"][:2]
        block["span"] = np.array([low, low + block["bytes"]])
        assert high == pytest.approx(low + block["bytes"], abs=1.6 * block["pixel"])
        assert block["offset"] is None or low == pytest.approx(block["offset"], abs=0.5)
        assert -0.5 < low < size - block["bytes"] + 0.5
    for a, b in itertools.combinations(blocks, 2):
        low, high = max(a["span"][0], b["span"][0]), min(a["span"][1], b["span"][1])
        if high - low < 0.9 or a["text"][:7] == b["text"][:7] == "scratch":  # a chain shares it
            continue
        times = [sorted(block["corners"][:, 0]) for block in (a, b)]
        if max(times[0][0], times[1][0]) < min(times[0][3], times[1][3]) - 0.01:
            assert "takes the place of" in a["text"] + b["text"]
            assert "gives its place to" in a["text"] + b["text"]
            earlier, later = sorted(times)
            assert earlier[2:] == pytest.approx(later[:2], abs=0.01)
    return blocks


def check_against_code(browser, report, code):
    """Each address that the C passes to a layer lies in a block of that layer, while it runs."""
    blocks = check_map(browser, report["arena_bytes"])
    calls = re.findall(r"INGOT_LAYER_BEGIN\((\d+)\);(.*?)INGOT_LAYER_END", code, re.DOTALL)
    assert {int(index) for index, _ in calls} == set(range(len(report["layers"])))
    for index, call in calls:
        layer = int(index)
        alive = [
            b for b in blocks if min(b["corners"][:, 0]) < layer + 0.5 < max(b["corners"][:, 0])
        ]
        for address in map(int, re.findall(r"memory \+ (\d+)", call)):
            assert any(
                layer in b["users"] and 0 <= address - b["offset"] < b["bytes"] for b in alive
            )
        used = np.zeros(report["arena_bytes"], bool)
        for block in alive:
            used[block["offset"] : block["offset"] + block["bytes"]] = True
        # The report counts each block's padding too.
        assert 0 <= report["layers"][layer]["live_bytes"] - used.sum() < 64 * len(alive)
    return blocks


def check_layers(browser, report):
    layers = report["layers"]
    if browser.each("#fold:not([hidden])"):
        browser.press("f")
    assert column(browser, "kernel") == [layer["kernel"] for layer in layers]
    assert sorted(browser.each(".node:not(.port)", INDEX)) == list(range(len(layers)))
    assert total(browser, "MACs")[1].removeprefix("at most ") == f"{report['macs']:,}"
    assert not browser.evaluate(
        "/NaN|undefined|Infinity/.test(document.querySelector('main').outerHTML)"
    )


def test_the_page_shows_the_report(browser, show):
    report = show("inspect", INT8_MODEL, "--ram", "16K", "--flash", "64K")
    check_layers(browser, report)
    assert column(browser, "MACs") == [
        f"{n['macs']:,}" if n["macs"] else DASH for n in report["layers"]
    ]
    assert total(browser, "RAM")[1] == f"{report['arena_bytes'] / 16384:.1%} of 16 KiB"
    assert total(browser, "Constants")[1] == f"{report['weight_bytes'] / 65536:.1%} of 64 KiB"
    path = [report["inputs"][0]["name"], *map(str, range(len(report["layers"])))]
    assert edges(browser) == set(itertools.pairwise([*path, report["outputs"][0]["name"]]))


@pytest.mark.parametrize(
    ("target", "field", "title"),
    [
        ("c", "time_us", "time"),
        ("cortex-m4", "instructions", "instructions"),
        pytest.param("rtl", "cycles", "cycles", marks=pytest.mark.slow),
    ],
)
def test_profile_adds_its_measurements(target, field, title, browser, show):
    report = show("profile", INT8_MODEL, "--target", target)
    check_layers(browser, report)
    costs = np.array([layer.get(field, 0) for layer in report["layers"]])
    shares = [float(text.strip("%" + DASH) or 0) for text in column(browser, "share")]
    assert shares == pytest.approx(100 * costs / costs.sum(), abs=0.06)
    assert len(column(browser, title)) == len(costs)
    assert total(browser, title.capitalize())
    heights = np.array(browser.each(".column rect:not(.slot)", "e.height.baseVal.value"))
    assert heights / heights.max() == pytest.approx(costs / costs.max(), abs=1e-4)


@pytest.mark.parametrize(("share", "warnings"), [(1, 0), (0.5, 1)])
def test_a_busy_machine_is_named(share, warnings, browser, tmp_path):
    words = ("profile", FLOAT_MODEL, "--target", "c", "--html", tmp_path / "page.html")
    ingot(*words, env=with_processor_share(share))
    browser.open(tmp_path / "page.html", "")
    assert browser.each(".total > span").count("Machine busy") == warnings


@pytest.mark.parametrize("target", ["cuda-sm80", "script", "calyx", "rtl"])
def test_other_targets_have_a_page(target, browser, show):
    report = show("inspect", INT8_MODEL, "--target", target)
    check_layers(browser, report)
    size = report.get("accelerator", report)["arena_bytes"]
    assert max(block["span"][1] for block in check_map(browser, size)) > size - 64
    # Every layer, on the device or off it, has a way in and a way out.
    for ends in zip(*edges(browser), strict=True):
        assert set(ends) >= set(map(str, range(len(report["layers"]))))
    if target == "rtl":
        browser.click("[data-memory='1']")
        check_map(browser, report["arena_bytes"])


def test_the_map_shows_line_buffers_where_the_code_has_them(browser, show, tmp_path):
    model, options = (
        shared_path("cases/tflite/resnet8/model.tflite"),
        ("--target", "cortex-m4", "--ram", "24K"),
    )
    report = show("inspect", model, *options)
    compiled(model, tmp_path, "m", *options)
    blocks = check_against_code(browser, report, (tmp_path / "m.c").read_text())
    assert any(re.search(r"holds \d of its 32 rows", block["text"]) for block in blocks)
    chains = {layer["chain"] for layer in report["layers"] if "chain" in layer}
    assert len(browser.each(".span")) == len(chains) > 0
    assert browser.each(".limit") == ["--ram 24 KiB"]


def test_aliases_and_results_in_place_keep_their_edges(browser, show, tmp_path):
    nodes = [
        helper.make_node("MatMul", ["x", "v"], ["a"], "left"),
        helper.make_node("MatMul", ["x", "w"], ["b"], "right"),
        helper.make_node("Concat", ["a", "b"], ["both"], axis=0),
        helper.make_node("Softmax", ["both"], ["y"], "whole"),
        helper.make_node("Slice", ["y", "start", "end"], ["half"]),
        helper.make_node("MatMul", ["half", "v"], ["c"], "part"),
        helper.make_node("Softmax", ["c"], ["z"], "last"),
    ]
    weights = {"v": random_floats(32, 32), "w": random_floats(32, 32, seed=1)}
    weights |= {"start": np.array([4]), "end": np.array([8])}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (4, 32)}, ["y", "z"], weights)
    report = show("inspect", model, "--target", "x86-avx2")
    compiled(model, tmp_path, "m", "--target", "x86-avx2")
    blocks = check_against_code(browser, report, (tmp_path / "m.c").read_text())
    assert any("takes the place of" in block["text"] for block in blocks)
    names = {str(i): layer["name"] for i, layer in enumerate(report["layers"])}
    drawn = " ".join(sorted(f"{names.get(a, a)}>{names.get(b, b)}" for a, b in edges(browser)))
    assert drawn == "last>z left>whole part>last right>whole whole>part whole>y x>left x>right"
    browser.click(f"tr[data-layer='{list(names.values()).index('part')}']")
    assert "only its bytes 512 to 1,024" in browser.each("#panel")[0]
    assert len(browser.each("#parts rect")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        "onnx/torch_unet/model.onnx --shape input=1x3x64x64",
        "onnx/torch_vit/model.onnx --threads 2",
        "onnx/torch_gru/model.onnx --shape input=1x12",
        "tflite/okay_nabu/model.tflite",
        "tflite/kws/model.tflite --no-memory-reuse",
        "tflite/vww/model.tflite --target cortex-m0 --ram 30K",
        "tflite/mcunet_detection/model.tflite --target cortex-m55 --io int8 --ram 72K",
    ],
)
def test_the_map_of_a_public_model_agrees_with_its_code(case, browser, show, tmp_path):
    model, *options = case.split()
    model = shared_path(f"cases/{model}")
    report = show("inspect", model, *options)
    compiled(model, tmp_path, "m", *options)
    check_layers(browser, report)
    check_against_code(browser, report, (tmp_path / "m.c").read_text())


def test_training_shows_its_state(browser, show):
    report = show("inspect", INT8_MODEL, "--train", "last")
    check_layers(browser, report)
    assert "training" in browser.each(".span title")
    assert any(
        block["text"].startswith("label") for block in check_map(browser, report["arena_bytes"])
    )
    browser.click("[data-memory='1']")
    assert any(block["bytes"] == 2560 for block in check_map(browser, report["state_bytes"]))


def test_a_model_without_work_has_a_page(browser, show, tmp_path):
    node = helper.make_node("Identity", ["x"], ["y"])
    check_layers(
        browser, show("inspect", save_model(tmp_path / "m.onnx", [node], {"x": (0,)}, ["y"]))
    )


def selection(browser):
    """The layer that the table, the graph and the map all have selected, and in sight."""
    in_sight = (
        "((box, view) => box.top >= view.top - 1 && box.bottom <= view.bottom + 1 &&"
        " box.left >= view.left - 1 && box.left < view.right)"
        "(e.getBoundingClientRect(), e.closest('.view').getBoundingClientRect())"
    )
    found = browser.each(".selected:is(tr, .node, .column)", f"[{INDEX}, {in_sight}]")
    assert found == [[found[0][0], True]] * 3
    assert browser.each("#panel h2") == [f"Layer {found[0][0]}"]
    return found[0][0]


@pytest.mark.slow
def test_a_thousand_layers_can_be_searched_sorted_and_walked(browser, show, tmp_path):
    model = residual_model(tmp_path / "m.onnx", 500)
    layers = show("inspect", model, "--target", "x86-avx2", fragment="#layer-700")["layers"]
    assert selection(browser) == 700
    browser.press("f")
    assert len(browser.each(".column")) == len(layers) >= 1000
    assert selection(browser) == 700
    browser.press("+", "+", "ArrowRight")
    assert selection(browser) == 701
    assert browser.each("#map .view", "Math.round(e.scrollWidth / e.clientWidth)") == [4]
    assert browser.evaluate("location.hash") == "#layer-701"
    browser.press("Escape", "/", *"ND49")
    found = [i for i, layer in enumerate(layers) if "nd49" in layer["name"]]
    assert browser.each(ROWS, INDEX) == browser.each(".column:not(.unfound)", INDEX) == found
    assert browser.each("#found")[0].startswith(f"{len(found)} layers")
    browser.press("ArrowDown", "ArrowDown")
    assert selection(browser) == found[1]
    browser.press("Escape")
    for view in ("#table .view", "#graph .view"):
        browser.each(view, "(e.scrollTop = e.scrollHeight)")
    browser.settle()
    assert browser.each(ROWS, INDEX)[-1] == len(layers) - 1
    assert len(layers) - 1 in browser.each(".node:not(.port)", INDEX)


def test_the_mouse_selects_and_sorts(browser, show):
    layers = show("inspect", FLOAT_MODEL)["layers"]
    for index, view in enumerate(("tr", ".node", ".block.tensor")):
        browser.click(f"{view}[data-layer='{index}']")
        assert selection(browser) == index
    browser.click(f"[data-column='{browser.each('th').index('MACs')}']")
    order = sorted(range(len(layers)), key=lambda i: -layers[i]["macs"])
    assert browser.each(ROWS, INDEX) == order
    browser.press("Escape", "ArrowDown", "ArrowDown")
    assert selection(browser) == order[1]
    browser.press("Escape")
    browser.press("/", *"POOL")
    assert column(browser, "operators") == ["MaxPool"]
    browser.press("Escape")
    browser.click(".share")
    assert set(column(browser, "kernel")) == {layers[order[0]]["kernel"]}


def test_the_theme_follows_the_system_and_can_be_switched(browser, show):
    def is_dark():
        return (
            int(re.search(r"\d+", browser.each("body", "getComputedStyle(e).background")[0])[0])
            < 128
        )

    show("inspect", FLOAT_MODEL)
    for scheme in ("dark", "light"):
        browser.emulate(scheme)
        assert is_dark() == (scheme == "dark")
    browser.press("t")
    assert is_dark()


def test_names_stay_text(browser, show, tmp_path):
    names = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "\"'`${x}&amp;\\", "@data@"]
    names += ["模型😀\u2028", "a\n\x1b[31m", "BYTES", "__proto__"]
    nodes = [helper.make_node("MatMul", [a, "w"], [b], a) for a, b in itertools.pairwise(names)]
    weights = {"w": random_floats(4, 4)}
    model = save_model(tmp_path / "<b>.onnx", nodes, {names[0]: (1, 4)}, names[-1:], weights)
    model.write_bytes(model.read_bytes().replace(b"BYTES", b"\xff\xc0<i>"))
    show("inspect", model)
    shown = [*names[:5], "a\\x0a\\x1b[31m", "\\xff\\xc0<i>"]
    assert browser.each("td:nth-child(2)", "e.title") == shown
    assert browser.each("#panel .name", "e.title") == ["float32", names[0], names[-1]]
    for name in shown:
        browser.press("ArrowRight")
        assert browser.each("#panel p.name") == [name]
    assert len(browser.each("img, script", "e.tagName")) == 2


def test_sizes_that_vary_are_shown_by_name_or_as_measured(browser, show, tmp_path):
    node, name = helper.make_node("MatMul", ["x", "w"], ["y"]), "</script><b>n"
    model = save_model(
        tmp_path / "m.onnx", [node], {"x": (name, 4)}, ["y"], {"w": random_floats(4, 3)}
    )
    options = (model, "--dim", "*=1..50", "--target", "c")
    show("inspect", *options)
    assert column(browser, "result") == [f"float32[{name},3]"]
    assert total(browser, name) == ["1 to 50", "from the input"]
    assert total(browser, "MACs") == ["600", "at most 600"]
    np.save(tmp_path / "x.npy", random_floats(7, 4))
    show("profile", *options, "-i", tmp_path / "x.npy")
    assert column(browser, "result") == ["float32[7,3]"]
    assert total(browser, name) == ["7", "of 1 to 50"]
    assert column(browser, "MACs") == ["84"]


def listed(browser, title):
    """The lines of each entry in one of the panel's lists."""
    lines = "[...e.nextSibling.children].map((li) => [...li.children].map((c) => c.textContent))"
    return browser.each("#panel h3", lines)[browser.each("#panel h3").index(title)]


def test_a_transformer_is_folded_and_shows_its_state_and_weights(browser, show, tmp_path):
    model = write_llama(tmp_path, "int4", layers=8)
    report = show("inspect", model, *cache_options(8, 64), "--target", "x86-avx2")
    layers = report["layers"]
    names = [layer["name"] for layer in layers]
    # With --last, the last block computes one row, and so is not like the others.
    length = names.index("q1") - names.index("q0")
    assert len(browser.each(ROWS)) == len(browser.each(".column")) == len(layers) - 6 * length
    assert column(browser, "repeats").count("\N{MULTIPLICATION SIGN}7") == length
    shares = [float(text.strip("%" + DASH) or 0) for text in column(browser, "share")]
    assert sum(shares) == pytest.approx(100, abs=1)
    assert {(n["weight_dtype"], n["weight_block"]) for n in layers if "down" in n["name"]} == {
        ("int4", 32)
    }
    assert "int4/32" in column(browser, "weights")
    assert "int4 in blocks of 32" in [lines[0] for lines in listed(browser, "Weights")]
    assert ["sequence_length", "1 to 8, from the input"] in [
        lines[:2] for lines in listed(browser, "Sizes that vary")
    ]
    caches = next(lines for lines in listed(browser, "State") if "cache" in lines[-1])
    assert caches[1] == "and 15 more like it"
    assert caches[3:] == [f"{16 * 64 * 32 * 4:,} bytes in all", "a cache of up to 64 positions"]
    browser.press("/", *"q4", "Enter")
    assert selection(browser) == names.index("q4")
    assert "repeat 5 of 7" in browser.each(".span title")
    for ends in zip(*edges(browser), strict=True):
        assert set(ends) >= {str(names.index(name)) for name in ("a4_unit", "q4", "down4")}
    check_map(browser, report["arena_bytes"])
    browser.press("Escape")
    check_layers(browser, report)


def test_entries_are_listed(browser, show, tmp_path):
    show("inspect", with_signatures(tmp_path, first="NEG", second="ABS", save="FlexSave"))
    entries = listed(browser, "Entries")
    assert [lines[0] for lines in entries] == ["first", "second", "save"]
    assert entries[1][2:4] == ["takes float32[4]", "gives float32[4]"]
    assert entries[2][1].startswith("left out: ")


@pytest.mark.slow
@pytest.mark.parametrize("is_repeated", [True, False])
def test_two_thousand_layers_make_a_small_document(is_repeated, browser, show, tmp_path):
    widths = [4] * 2001 if is_repeated else np.random.default_rng(0).integers(4, 12, 2001)
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(2000)]
    weights = {f"w{i}": random_floats(*widths[i : i + 2], seed=i) for i in range(2000)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x0": (1, int(widths[0]))}, ["x2000"], weights)
    assert len(show("inspect", model, "--target", "c")["layers"]) == 2000
    assert max(len(browser.each(ROWS)), len(browser.each(".node"))) < (5 if is_repeated else 200)
    browser.press("/", *"x1500", "Enter")
    assert selection(browser) == 1499


def test_the_page_is_written_whole_or_not_at_all(tmp_path):
    page = tmp_path / "new" / "my page é.html"
    text = ingot("inspect", INT8_MODEL, "--html", page).stdout
    assert text == ingot("inspect", INT8_MODEL).stdout
    before = contents(page.parent)
    ingot("inspect", FLOAT_MODEL, "--html", page, "--ram", 1, status=4)
    done = subprocess.run(
        [INGOT, "inspect", FLOAT_MODEL, "--html", page],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stdout, contents(page.parent)) == (1, b"", before)
    assert "ordinary file" in ingot("inspect", INT8_MODEL, "--html", page.parent, status=2).stderr
    (tmp_path / "link.html").symlink_to(page)
    ingot("inspect", FLOAT_MODEL, "--html", page)
    ingot("inspect", INT8_MODEL, "--html", "link.html", cwd=tmp_path, env={"LC_ALL": "de_DE"})
    assert contents(page.parent) == before
