"""The keyword spotter's firmware, built and run as its page says, beside the two interpreters."""

import os
import re
import shutil

import numpy as np
import pytest

from harness import INGOT, ROOT, shared_path
from tflite_builder import Oracle
from tflite_micro_oracle import MicroOracle
from tiny_models import STRICT, call

HOP, FRAME, FRAMES = 320, 480, 49


def expected_words(samples, frontend, keywords):
    """The times and words that spotter.c's rule gives with the interpreters' answers."""
    padded = np.concatenate([np.zeros(FRAME - HOP, np.int16), samples])
    features, guesses, heard, deaf_until = [np.full(40, -128, np.int8)] * FRAMES, [], [], 1000
    for hops in range(1, len(samples) // HOP + 1):
        features += frontend([padded[None, (hops - 1) * HOP :][:, :FRAME]])
        if hops % 5:
            continue
        guesses.append(keywords([np.concatenate(features[-FRAMES:])[None]])[0][0] + 128.0)
        mean, now = np.sum(guesses[-3:], axis=0) / 3, hops * 20
        if now > deaf_until and mean.max() >= 200 and mean.argmax() >= 2:
            heard.append((now, ("yes", "no")[mean.argmax() - 2]))
            deaf_until = now + 1500
    return heard


@pytest.mark.slow  # only `scripts/setup full` installs espeak-ng and sox
def test_from_samples_to_keywords_in_one_firmware(tmp_path):
    frontend = shared_path("cases/signal/audio_preprocessor/model.tflite")
    keywords = shared_path("cases/tflite/micro_speech/model.tflite")
    for name in ("keyword_spotter", "firmware"):
        shutil.copytree(ROOT / "examples" / name, tmp_path / name)
    folder = tmp_path / "keyword_spotter"
    (commands,) = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.S)
    commands = commands.replace("-gcc ", f"-gcc {' '.join(STRICT)} ")
    paths = {"FRONTEND": str(frontend), "KEYWORDS": str(keywords)}
    environment = os.environ | paths | {"PATH": f"{INGOT.parent}:{os.environ['PATH']}"}
    text = call("timeout", 300, "sh", "-ec", commands, cwd=folder, env=environment)

    heard = [(int(time), word) for time, word in re.findall(r"(\d+) ms: (\w+)", text)]
    samples = np.fromfile(folder / "out/sound.raw", "<i2")
    assert heard == expected_words(samples, MicroOracle(frontend), Oracle(keywords))
    assert [word for _, word in heard] == ["yes", "no"]
    symbols = call("arm-none-eabi-nm", folder / "out/firmware.elf")
    assert not re.search(r"__aeabi_[fd]|malloc", symbols)
