"""The examples that speak and listen, built as their pages say, beside ONNX Runtime."""

import json
import os
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from test_examples import blocks

from harness import INGOT, ROOT, assert_matches
from onnx_models import session
from tiny_models import call

pytestmark = pytest.mark.slow

# `scripts/setup full` puts Optimum here, with its export of Whisper.
EXPORTER = Path(os.environ.get("INGOT_TEST_EXPORTER", ROOT / ".venv/exporter"))
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = ["The quick brown fox jumps over the lazy dog.", "Good morning, how are you today?"]
PATH = os.pathsep.join([str(INGOT.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
WARNINGS = ["-std=c11", "-Wall", "-Wextra", "-Werror"]

FEATURES = """
import numpy, transformers
extract = transformers.WhisperFeatureExtractor.from_pretrained("model")
numpy.save("features.npy", extract(numpy.load("clip.npy"), sampling_rate=16000).input_features)
"""

# The linker puts this between the example and its decoder.
RECORDER = """
#include <stdio.h>
#include "decoder.h"
__typeof__(decoder_run) __real_decoder_run;
int __wrap_decoder_run(void *arena, void *state, const int64_t *token, const float *encoded,
                       const uint8_t *use_cache, float *logits)
{
    int status = __real_decoder_run(arena, state, token, encoded, use_cache, logits);
    FILE *file = fopen("steps", "ab");
    fwrite(token, sizeof *token, 1, file);
    fwrite(logits, sizeof *logits, DECODER_OUTPUT_0_COUNT, file);
    fclose(file);
    return status;
}
"""


def copy_example(name, parent):
    leave = shutil.ignore_patterns("model", "out")
    return shutil.copytree(ROOT / "examples" / name, parent / name, ignore=leave)


def follow(folder, block):
    commands = blocks(folder / "README.md", "sh")[block]
    return call("sh", "-ec", commands, cwd=folder, env=os.environ | {"PATH": PATH})


def read_wav(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2"), file.getframerate()


def speak(speaker, text, status=0):
    """The phonemes' lines, and what the program says as it writes out/speech.wav."""
    lines = call(sys.executable, "phonemes.py", "quiet.json", text, cwd=speaker)
    command = ["out/speak", "out/speech.wav"]
    done = subprocess.run(command, input=lines, cwd=speaker, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return lines.splitlines(), done.stderr


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    """The built example. quiet.json has the voice's settings, but with no noise."""
    folder = copy_example("text_to_speech", tmp_path_factory.mktemp("examples"))
    (folder / "model").mkdir()
    for name, file in {"voice.onnx": VOICE, "voice.json": f"{VOICE}.json"}.items():
        shutil.copy(hf_hub_download("rhasspy/piper-voices", file), folder / "model" / name)
    follow(folder, 1)
    call("cc", *WARNINGS, "-fsyntax-only", "-Iout", "speak.c", cwd=folder)
    settings = json.loads((folder / "model/voice.json").read_bytes())
    settings["inference"] |= {"noise_scale": 0, "noise_w": 0}
    (folder / "quiet.json").write_text(json.dumps(settings))
    return folder


@pytest.fixture(scope="module")
def listener(speaker):
    assert (EXPORTER / "whisper").is_dir(), "run: scripts/setup full"
    folder = copy_example("speech_to_text", speaker.parent)
    (folder / "model").symlink_to(EXPORTER / "whisper")
    follow(folder, 1)
    return folder


@pytest.mark.parametrize("sentences", [SENTENCES[:1], SENTENCES[1:], SENTENCES])
def test_piper_matches_onnx_runtime(speaker, sentences):
    lines, _ = speak(speaker, " ".join(sentences))
    assert len(lines) == 1 + len(sentences)
    oracle = session(speaker / "model/voice.onnx")
    want = []
    for line in lines[1:]:
        numbers = np.array(line.split(), np.int64)
        inputs = {"input": numbers[None, 1:], "input_lengths": numbers[:1]}
        want.extend(oracle.run(None, inputs | {"scales": np.float32([0, 1, 0])})[0].ravel())
    got, rate = read_wav(speaker / "out/speech.wav")
    assert rate == 22050
    assert np.abs(want).max() > 0.1
    got = np.float32(got / 32767)
    # ONNX Runtime's own samples are up to 2.6e-4 from those of the model in float64.
    assert_matches(got, np.float32(want), atol=5e-4)


def test_a_sentence_past_a_bound_names_the_option(speaker):
    assert "--dim phonemes=" in speak(speaker, "again and " * 100, status=1)[1]


def reference_features(listener):
    np.save(listener / "clip.npy", np.float32(read_wav(listener / "out/clip.wav")[0] / 32768))
    call(EXPORTER / "bin/python", "-c", FEATURES, cwd=listener)
    return np.load(listener / "features.npy")


def reference_steps(model, features):
    """The tokens of a greedy search of English speech, and the logits that follow each."""
    settings = json.loads((model / "generation_config.json").read_bytes())
    tokens = [settings["decoder_start_token_id"], settings["lang_to_id"]["<|en|>"]]
    tokens += [settings["task_to_id"]["transcribe"], settings["no_timestamps_token_id"]]
    suppressed = settings["suppress_tokens"] + settings["begin_suppress_tokens"]
    (encoded,) = session(model / "encoder_model.onnx").run(None, {"input_features": features})
    decoder = session(model / "decoder_model_merged.onnx")
    # The oracle keeps no cache, and reads all the tokens again in each step.
    caches = (port.name for port in decoder.get_inputs() if port.name.startswith("past"))
    inputs = dict.fromkeys(caches, np.zeros((1, 6, 0, 64), np.float32))
    inputs |= {"encoder_hidden_states": encoded, "use_cache_branch": np.array([False])}
    while True:
        logits = decoder.run(["logits"], inputs | {"input_ids": np.int64([tokens])})[0][0]
        scores = logits[-1].copy()
        scores[suppressed] = -np.inf
        if scores.argmax() == settings["eos_token_id"]:
            return tokens, logits
        tokens.append(scores.argmax())
        suppressed = settings["suppress_tokens"]


def test_whisper_matches_onnx_runtime(speaker, listener):
    speak(speaker, " ".join(SENTENCES))
    transcript = follow(listener, 2)
    assert transcript.lower().startswith(SENTENCES[0].lower())
    assert transcript.endswith("are you today?\n")

    (listener / "recorder.c").write_text(RECORDER)
    sources = ["transcribe.c", "log_mel.c", "recorder.c", "out/encoder.o", "out/decoder.o"]
    linking = ["-Wl,--wrap=decoder_run", "-lsndfile", "-lm", "-o", "recording"]
    call("cc", "-O2", *WARNINGS, "-Iout", *sources, *linking, cwd=listener)
    assert call("./recording", "out/clip.wav", cwd=listener) == transcript
    tokens, logits = reference_steps(listener / "model", reference_features(listener))
    steps = np.fromfile(listener / "steps", [("token", "i8"), ("logits", "f4", logits.shape[1])])
    assert list(steps["token"]) == tokens
    assert_matches(steps["logits"], logits, atol=1e-3)  # logits reach about 50


@pytest.mark.parametrize(
    ("rate", "seconds", "cause"), [(44100, 1, "16 kHz"), (16000, 31, "30 seconds")]
)
def test_a_clip_that_whisper_cannot_take(listener, tmp_path, rate, seconds, cause):
    call("sox", "-n", "-r", rate, "-b", 16, tmp_path / "clip.wav", "synth", seconds, "sine", 440)
    assert cause in call(listener / "out/transcribe", tmp_path / "clip.wav", status=1)
