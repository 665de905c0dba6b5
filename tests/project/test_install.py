"""What `cmake --install`, the .deb and pip give a user who has no checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from cross import cross_build
from harness import DIGITS, INGOT, ROOT, ingot, report_of
from tiny_models import CFLAGS, INT8_MODEL, call, contents

BUILD = INGOT.parent
CLIENT_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(client C)
find_package(Ingot 0.1 REQUIRED)
add_executable(client client.c)
target_link_libraries(client Ingot::ingot)
add_custom_target(version ALL Ingot::command --version)
"""


def with_path(prefix):
    """The environment of a user who has nothing of ours but this prefix."""
    kept = {name: value for name, value in os.environ.items() if name != "INGOT_LIBRARY"}
    return kept | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}


def check_command(prefix, folder):
    case = shutil.copytree(DIGITS / "int8", folder / "case")
    call(prefix / "bin/ingot", "compile", case / "model.tflite", "-o", "code", cwd=folder)
    assert (folder / "code/model.c").exists()
    assert "1 passed" in call(prefix / "bin/ingot", "verify", case, cwd=folder)


def write_client(folder):
    """The manual's example, with functions that are named like two inside the library."""
    example = re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1]
    clashes = "void format(void) { abort(); }\nvoid fail(void) { abort(); }\n"
    (folder / "client.c").write_text(f"#include <stdlib.h>\n{clashes}{example}")


def check_client(program, env=None):
    assert '"name": "model"' in call(program, INT8_MODEL, cwd=program.parent, env=env)
    assert "absent.onnx" in call(program, "absent.onnx", env=env, status=3)


def check_cmake_package(prefix, folder):
    write_client(folder)
    (folder / "CMakeLists.txt").write_text(CLIENT_PROJECT)
    call("cmake", "-S", folder, "-B", folder / "build", env=with_path(prefix))
    assert f"Ingot_DIR:PATH={prefix}/" in (folder / "build/CMakeCache.txt").read_text()
    assert ingot("--version").stdout in call("cmake", "--build", folder / "build")
    check_client(folder / "build/client")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder / "first", "--strip")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libingot.so")).parent


def test_the_installed_command_compiles_and_verifies(prefix, tmp_path):
    check_command(prefix, tmp_path)


def test_no_installed_file_leads_back_to_the_checkout(prefix):
    for path in filter(Path.is_file, prefix.rglob("*")):
        binary = path.name == "ingot" or path.name.startswith("libingot")
        text = call("readelf", "-d", path.name, cwd=path.parent) if binary else path.read_text()
        assert f"{ROOT}/" not in text, path
        assert str(BUILD) not in text, path


@pytest.mark.parametrize(("name", "table"), [("libingot.so", "-D"), ("libingot.a", "-g")])
def test_the_libraries_export_the_header_and_nothing_else(name, table, libraries):
    listing = call("nm", table, "--defined-only", libraries / name)
    declared = re.findall(r"\b(ingot_\w+)\(", (ROOT / "include/ingot.h").read_text())
    assert set(re.findall(r"^\w+ \w (\S+)", listing, re.MULTILINE)) == set(declared)


def test_cmake_finds_the_package_by_the_path(prefix, tmp_path):
    check_cmake_package(prefix, tmp_path)


def test_a_project_for_another_processor_gets_the_command_alone(prefix, tmp_path):
    project = re.sub(r".*\(client [^C].*\n", "", CLIENT_PROJECT)
    check = 'if(TARGET Ingot::ingot)\nmessage(FATAL_ERROR "a host library")\nendif()\n'
    (tmp_path / "CMakeLists.txt").write_text(project + check)
    toolchain = (
        "-DCMAKE_SYSTEM_NAME=Generic",
        "-DCMAKE_C_COMPILER=arm-none-eabi-gcc",
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
    )
    env = with_path(prefix) | {"CFLAGS": ""}
    assert "Warning" not in call("cmake", "-B", "build", *toolchain, cwd=tmp_path, env=env)
    assert ingot("--version").stdout in call("cmake", "--build", tmp_path / "build")


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_gives_the_flags(static, libraries, tmp_path):
    write_client(tmp_path)
    env = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags = call("pkg-config", "--cflags", "--libs", *["--static"] * static, "ingot", env=env)
    if static:
        flags = flags.replace(" -lingot", " -l:libingot.a")
    call("cc", *CFLAGS, "client.c", *shlex.split(flags), "-o", "client", cwd=tmp_path)
    assert ("[libingot.so.0]" in call("readelf", "-d", tmp_path / "client")) != static
    check_client(tmp_path / "client", os.environ | {"LD_LIBRARY_PATH": str(libraries)})


def commands():
    return re.findall(r"^  (\w+)  ", ingot("--help").stdout, re.MULTILINE)


def options(command):
    return re.findall(r"^  (?:-\w,|   ) (--\S+) (?:\S+ )? ", ingot(command, "--help").stdout, re.M)


def test_the_man_page_says_all_that_help_does(prefix):
    def words(text):
        return " ".join(text.split())

    page = call("man", "--warnings", "ingot", env=with_path(prefix) | {"MANWIDTH": "400"})
    assert "warning" not in page
    for command in commands():
        for line in ingot(command, "--help").stdout.splitlines():
            if not re.fullmatch(r"[\w ]+:", line):
                assert words(line.removeprefix("usage:")) in words(page)


def fish_offers(prefix, line):
    script = "source $argv[1]; complete -C $argv[2]"
    file = prefix / "share/fish/vendor_completions.d/ingot.fish"
    return set(re.findall(r"^\S+", call("fish", "-N", "-c", script, file, line), re.MULTILINE))


def test_fish_offers_every_command_option_and_target(prefix):
    assert fish_offers(prefix, "ingot ") == set(commands())
    for command in commands():
        assert fish_offers(prefix, f"ingot {command} --") == set(options(command))
    targets = {target["name"] for target in report_of("targets")["targets"]}
    assert fish_offers(prefix, "ingot compile --target ") == targets


TYPED = {
    "insp\t": "inspect",
    "compile mod\t --targ\tcortex-m5\t": "compile model.onnx --target cortex-m55",
    "compile --target=cortex-m5\t": "compile --target=cortex-m55",
    "dump --ir d\t": "dump --ir dot",
    "train --epo\t3": "train --epochs 3",
    "compile --epo\t": "compile --epo",
    "run -o s\t -i som\t": "run -o store -i some.npy",
}
SHELLS = {
    "bash --norc": "source $SHARE/bash-completion/completions/ingot.bash",
    "zsh -f": "fpath+=($SHARE/zsh/site-functions); autoload compinit; compinit -uD",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_on_a_terminal(shell, prefix, tmp_path):
    def plain(line):
        return line.replace("=", " ").replace("/", "")

    (tmp_path / "model.onnx").touch()
    (tmp_path / "some.npy").touch()
    (tmp_path / "store").mkdir()
    (tmp_path / ".share").symlink_to(prefix / "share")
    lines = [SHELLS[shell], 'ingot() { echo "$*" >> .typed; }', *(f"ingot {x}" for x in TYPED)]
    subprocess.run(
        ["script", "-qec", shell, "/dev/null"],
        input="\n".join([*lines, "exit\n"]).encode(),
        cwd=tmp_path,
        env=os.environ | {"SHARE": ".share", "TERM": "xterm", "HOME": str(tmp_path)},
        timeout=120,
        check=True,
    )
    completed = (tmp_path / ".typed").read_text().splitlines()
    assert list(map(plain, completed)) == list(map(plain, TYPED.values()))


def test_the_deb_has_everything_and_names_what_it_needs(prefix, tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", cwd=tmp_path)
    [package] = tmp_path.glob("ingot_*.deb")
    depends = re.findall(r"[a-z][\w-]+", call("dpkg-deb", "--field", package, "Depends"))
    assert {"gcc", "libc6-dev", "libjansson4", "libprotobuf-c1", "libxxhash0"} <= set(depends)
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    packed = {path.name.removesuffix(".gz") for path in usr.rglob("*") if path.is_file()}
    assert packed == {path.name for path in prefix.rglob("*") if path.is_file()}
    assert (usr / "share/zsh/vendor-completions/_ingot").exists()
    check_command(usr, tmp_path)


def test_a_build_by_pip_names_every_missing_package_at_once(tmp_path):
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "CC": "no-such-cc"}
    text = call("cmake", "-S", ROOT, "-B", tmp_path, "-DSKBUILD=2", env=env, status=1)
    assert "apt install gcc libc6-dev libprotobuf-c-dev libjansson-dev libxxhash-dev\n" in text


PYTHON_CLIENT = """
import ingot, numpy
got = ingot.compile("case/model.tflite")(numpy.load("case/input_0.npy"))
numpy.testing.assert_array_equal(got, numpy.load("case/output_0.npy"))
print(open("/proc/self/maps").read())
"""


def commit_a_copy(source):
    """A repository of the working tree, which may be ahead of its own last commit."""
    for name in call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    author = ("-c", "user.name=test", "-c", "user.email=")
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        call("git", *words, cwd=source)


def check_wheel(wheel, platform="linux"):
    assert re.fullmatch(rf"ingot_nn-.*-py3-none-{platform}_\w+\.whl", wheel.name)
    names = [name for name in zipfile.ZipFile(wheel).namelist() if not name.endswith("/")]
    assert "ingot/py.typed" in names
    notices = {Path(name).name for name in names if ".dist-info/licenses/" in name}
    assert notices == {"LICENSE", "libjansson", "libprotobuf-c", "libxxhash"}


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_pip_installs_all_that_works_without_the_sources(route, tmp_path):
    scratch, venv = tmp_path / "scratch", tmp_path / "venv"
    commit_a_copy(scratch / "source")
    call(sys.executable, "-m", "venv", venv)
    # With these the compiler sees the same paths each time, and ccache spares the second build.
    env = os.environ | {"TMPDIR": str(scratch), "CCACHE_BASEDIR": str(scratch)}
    env |= {"CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_NOHASHDIR": "1", "CFLAGS": ""}
    env |= {"SKBUILD_BUILD_DIR": "build", "CMAKE_ARGS": "-DINGOT_WERROR=ON"}
    requirement = f"git+{(scratch / 'source').as_uri()}"
    if route == "wheel":
        call(venv / "bin/pip", "wheel", "--no-deps", "./source", cwd=scratch, env=env)
        [requirement] = scratch.glob("*.whl")
        check_wheel(requirement)
    call(venv / "bin/pip", "install", requirement, env=env)
    shutil.rmtree(scratch)

    check_command(venv, tmp_path)
    check_cmake_package(venv, tmp_path)
    loaded = [call("ldd", venv / name) for name in ("bin/ingot", "lib/libingot.so.0")]
    loaded += [call(venv / "bin/python", "-c", PYTHON_CLIENT, cwd=tmp_path, env=with_path(venv))]
    for text in loaded:
        paths = set(re.findall(r"/\S+/lib(?:jansson|protobuf-c|xxhash)\S+", text))
        assert [Path(path).is_relative_to(venv) for path in paths] == [True] * 3


@pytest.mark.slow
def test_the_manylinux_wheel_needs_only_an_old_glibc(tmp_path):
    [wheel] = cross_build("manylinux").glob("*.whl")
    check_wheel(wheel, r"manylinux2014_\w+\.manylinux_2_17")
    verdict = " ".join(call(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert 'is consistent with the following platform tag: "manylinux_2_17_' in verdict

    venv = tmp_path / "venv"
    call(sys.executable, "-m", "venv", venv)
    call(venv / "bin/pip", "install", wheel)
    check_command(venv, tmp_path)
    check_cmake_package(venv, tmp_path)
    call("man", "ingot", env=with_path(venv))
    loaded = call(venv / "bin/python", "-c", PYTHON_CLIENT, cwd=tmp_path, env=with_path(venv))
    assert re.search(rf"{re.escape(str(venv))}/\S+/ingot/libingot.so", loaded)
    assert not re.search("jansson|protobuf-c|xxhash", loaded + call("ldd", venv / "bin/ingot"))
    assert "__assert_fail" in call("nm", "-D", venv / "bin/ingot")
    # Another compiler built this one, and the code must not show it.
    ingot("compile", "case/model.tflite", "-o", "expected", cwd=tmp_path)
    assert contents(tmp_path / "code") == contents(tmp_path / "expected")
