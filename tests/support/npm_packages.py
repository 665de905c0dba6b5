"""Compiles a model to an npm package, and calls it from JavaScript in Node."""

import base64
import json
import subprocess

import numpy as np

from harness import report_of

# `model` is loaded. What a script returns comes back as JSON, in which tensors become arrays again.
OPENING = """
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const letter = (byte) => String.fromCharCode(byte);
const text = (data) => btoa(Array.from(new Uint8Array(data.buffer), letter).join(""));
const packed = (_, value) => value?.data && value.shape
  ? { type: value.data.constructor.name, shape: value.shape, bytes: text(value.data) }
  : value;
async function thrown(work) {
  try { await work(); } catch (error) { return `${error.code ?? error.name}: ${error.message}`; }
  return "nothing was thrown";
}
"""


def package(model, folder, *options, name="net"):
    return report_of("compile", model, "--package", "npm", "--name", name, "-o", folder, *options)


def typed(array):
    """JavaScript for an array's elements."""
    name = {"bool": "uint8", "float16": "uint16"}.get(array.dtype.name, array.dtype.name)
    name = "Big" * name.endswith("int64") + name.capitalize()
    return f'new {name}Array(bytes("{base64.b64encode(array.tobytes()).decode()}").buffer)'


def tensor(array):
    return f"{{ data: {typed(array)}, shape: {list(array.shape)} }}"


def named(ports, arrays):
    """JavaScript for the argument of a run, given the report's inputs."""
    names = [json.dumps(port.get("alias", port["name"])) for port in ports]
    pairs = (f"[{name}]: {tensor(array)}" for name, array in zip(names, arrays, strict=True))
    return f"{{ {', '.join(pairs)} }}"


def unpacked(value):
    if value.keys() != {"type", "shape", "bytes"}:
        return value
    dtype = value["type"].removeprefix("Big").removesuffix("Array").lower()
    return np.frombuffer(base64.b64decode(value["bytes"]), dtype).reshape(value["shape"])


def promise(script, module):
    """An expression for the script's result as JSON, in Node or in a browser."""
    return f"""(async () => {{ {OPENING}
      const {{ load }} = await import("{module}");
      const model = await load();
      return JSON.stringify(await (async () => {{ {script} }})(), packed);
    }})()"""


def in_node(folder, script, module="./index.js", env=None):
    done = subprocess.run(
        ["node", "--input-type=module"],
        input=f"console.log(await {promise(script, module)})",
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[-3000:]
    return json.loads(done.stdout, object_hook=unpacked)


def in_browser(browser, script, module="./index.js"):
    return json.loads(browser.evaluate(promise(script, module)), object_hook=unpacked)
