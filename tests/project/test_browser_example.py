"""examples/browser, built as its page says, in Chromium."""

import json
import runpy
import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from test_speech_examples import copy_example, follow

from browser import Browser
from harness import ROOT
from onnx_models import session
from web_server import serving

pytestmark = pytest.mark.slow

EMBEDDING = runpy.run_path(str(ROOT / "examples/sentence_embedding/embed.py"))
WAIT = """new Promise(function check(done) {
  const texts = [...document.querySelectorAll(".status")].map((e) => e.textContent);
  if (texts.includes("Loading…")) setTimeout(check, 50, done);
  else done(texts);
})"""
# The corners of each stroke, in the pad's pixels.
STROKES = {
    0: [[(128 + 50 * np.sin(t), 128 - 80 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 17)]],
    2: [[(80, 70), (110, 40), (150, 45), (165, 85), (140, 140), (80, 210), (185, 210)]],
    4: [[(130, 40), (70, 160), (190, 160)], [(155, 90), (145, 220)]],
    7: [[(40, 30), (100, 30), (65, 120)], [(55, 78), (105, 78)]],
}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    parent = tmp_path_factory.mktemp("examples")
    folder = copy_example("browser", parent)
    (parent / "digits").symlink_to(ROOT / "examples/digits")
    (folder / "model/onnx").mkdir(parents=True)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(EMBEDDING["REPOSITORY"], name), folder / "model" / name)
    follow(folder, 1)
    browser = Browser(parent / "profile")
    with serving(folder) as url:
        browser.visit(url)
        assert all(text.startswith("Ready.") for text in browser.evaluate(WAIT))
        yield browser
    browser.close()


def draw(page, stroke):
    box = page.each("#pad", "e.getBoundingClientRect().toJSON()")[0]
    kinds = ["mousePressed", *["mouseMoved"] * (len(stroke) - 1), "mouseReleased"]
    for kind, (x, y) in zip(kinds, [*stroke, stroke[-1]], strict=True):
        place = {"x": box["x"] + x, "y": box["y"] + y}
        page.send("Input.dispatchMouseEvent", type=kind, **place, button="left", clickCount=1)


@pytest.mark.parametrize("digit", STROKES)
def test_a_drawn_digit(page, digit):
    page.click("#clear")
    assert page.each("#digit") == [""]
    for stroke in STROKES[digit]:
        draw(page, stroke)
    assert page.each("#digit") == [str(digit)]


def test_typed_sentences(page):
    sentences = [
        "A naïve café owner doesn't over-think it!",
        "The coffee shop's proprietor keeps things simple.",
        "<b>Rates</b> rose by 0.25%, 東京 says 🙂",
        "unaffordable " * 70,
    ]
    page.evaluate("document.getElementById('sentences').select()")
    page.send("Input.insertText", text="\n".join(sentences))
    assert page.each("#similarities span") == sentences[1:]

    tokens = {name: ids[:, :128] for name, ids in EMBEDDING["tokenize"](sentences).items()}
    model = session(hf_hub_download(EMBEDDING["REPOSITORY"], "onnx/model.onnx"))
    want = EMBEDDING["pool"](model.run(None, tokens)[0], tokens)
    got = page.each("#similarities data", "Number(e.value)")
    np.testing.assert_allclose(got, want[1:] @ want[0], atol=0.01)  # its weights have 8 bits

    ours = page.evaluate(f"""(async () => {{
      const {{ tokenize }} = await import("./wordpiece.js");
      const {{ vocab }} = (await (await fetch("model/tokenizer.json")).json()).model;
      const vocabulary = new Map(Object.entries(vocab));
      return {json.dumps(sentences[:3])}.map((text) => tokenize(vocabulary, text, 128));
    }})()""")
    assert ours == [ids[ids != 0].tolist() for ids in tokens["input_ids"][:3]]
