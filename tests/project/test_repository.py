"""The sources keep their layers, and the manual keeps up with the product."""

import re

from harness import ROOT, ingot, report_of
from tiny_models import INT8_MODEL

# A folder includes only itself and those before it. Folders in one group do not see each other.
# "target" is what targets share, and "target/*" is the targets, each in a folder of its own.
# "shapes" is runtime/shapes, which the compiler shares with its kernels.
LAYERS = ["shapes", "system", "base", "loop", "graph", "op", "import pass", "plan"]
LAYERS += ["target", "host", "target/*", "driver", "api"]
LEVELS = {folder: level for level, group in enumerate(LAYERS) for folder in group.split()}


def includes(folder):
    for path in sorted((ROOT / folder).rglob("*.[ch]")):
        for included in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            yield path, included


def layer_of(file):
    return "target/*" if re.match(r"target/\w+/", file) else file.split("/")[0]


def test_each_folder_includes_only_those_above_it():
    folders = set(LEVELS) - {"target/*", "shapes"}
    assert {path.name for path in (ROOT / "src").iterdir()} == {*folders, "cli"}
    for folder in folders:
        for path, included in includes(f"src/{folder}"):
            own, other = layer_of(path.relative_to(ROOT / "src").as_posix()), layer_of(included)
            public = (own, included) == ("api", "ingot.h")
            assert public or other == own or LEVELS[other] < LEVELS[own], f"{path}: {included}"


def test_importers_and_targets_do_not_include_one_another():
    for family in ("import", "target"):
        for member in (path for path in (ROOT / "src" / family).iterdir() if path.is_dir()):
            # The accelerator's host runs C.
            allowed = {"rtl", "c"} if member.name == "rtl" else {member.name}
            for path, included in includes(member):
                other = re.match(rf"{family}/(\w+)/", included)
                assert not other or other[1] in allowed, f"{path}: {included}"


def test_only_the_table_of_targets_knows_which_there_are():
    names = "|".join(target["name"] for target in report_of("targets")["targets"][1:])
    tells = [
        r'#include "target/\w+/',
        r"[=!]= *&?(target_|\w+_emit\b)",
        r"cmp\(.*target(->|_)name",
        rf'cmp\(.*"({names})"',
    ]
    for path in (ROOT / "src").rglob("*.[ch]"):
        file = path.relative_to(ROOT / "src").as_posix()
        if layer_of(file) != "target/*" and file != "driver/targets.c":
            found = re.search("|".join(tells), path.read_text())
            assert not found, f"{path}: {found[0]}: ask the target instead"


def test_the_command_line_uses_only_the_public_header():
    for path, included in includes("src/cli"):
        folders = (path.parent, ROOT / "src/cli")
        own = "/" not in included and any((folder / included).exists() for folder in folders)
        assert own or included == "ingot.h" or layer_of(included) == "system", f"{path}: {included}"


def test_the_runtime_includes_nothing_from_the_compiler():
    for path, included in includes("runtime"):
        assert included.split("/")[0] not in {*LEVELS, ".."} - {"shapes"}, f"{path}: {included}"


def test_shapes_include_only_shapes():
    for path, included in includes("runtime/shapes"):
        assert included.startswith("shapes/"), f"{path}: {included}"


def test_the_list_of_operators_is_current():
    written = (ROOT / "docs/operators.md").read_text()
    assert written == ingot("operators").stdout, "run: build/ingot operators > docs/operators.md"


def test_the_manual_has_every_command_option_and_target():
    manual = (ROOT / "docs/command-line.md").read_text()
    for command in re.findall(r"^  (\w+)  ", ingot("--help").stdout, re.MULTILINE):
        assert f"ingot {command}" in manual
        for option in re.findall(r"--[a-z-]+", ingot(command, "--help").stdout):
            assert option in manual
    for target in report_of("targets")["targets"]:
        assert f"`{target['name']}`" in manual


def test_the_manual_has_every_field_of_the_report():
    manual = (ROOT / "docs/generated-code.md").read_text()
    report = report_of("inspect", INT8_MODEL)
    for field in (*report, *report["inputs"][0], *report["layers"][0]):
        assert f"`{field}`" in manual


def test_the_manual_has_every_limit():
    manual = (ROOT / "docs/limits.md").read_text()
    for limit in re.findall(r"MAX_\w+ = ([^,]+),", (ROOT / "src/base/limits.h").read_text()):
        number, _, shift = limit.partition(" << ")
        assert f"| {int(number, 0) << int(shift or 0):,} |" in manual


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page}: {link}"
