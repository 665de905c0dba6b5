"""Every face of the options agrees with their table. test_compatibility.py pins the options."""

import os
import re
from unittest.mock import Mock

import pytest

import harness
import ingot
from harness import INGOT, ROOT, report_of
from ingot._library import Handle
from ingot._native import library
from ingot._options import OPTIONS, choices
from ingot._request import set_options
from tiny_models import FLOAT_MODEL, call

GENERATED = INGOT.parent / "generated"
CHOICE = 2
WITH_CHOICES = [name for name, option in OPTIONS.items() if option.kind == CHOICE]


@pytest.fixture(scope="module")
def commands():
    """Each command's options, by the table."""
    return {
        command: [name for name in OPTIONS if command in takers(name)]
        for command in re.findall(r"^  (\w+)  ", harness.ingot("--help").stdout, re.M)
    }


def takers(name):
    return OPTIONS[name].commands.decode().split()


def text(field):
    return (field or b"").decode().strip("\0")


def refusal(*words):
    return harness.ingot(*words, status=2).stderr


def test_each_row_is_whole(commands):
    assert not library.ingot_option(-1)
    assert not library.ingot_option(len(OPTIONS)), "two rows have one name"
    letters = [text(option.letter) for option in OPTIONS.values() if text(option.letter)]
    assert len(letters) == len(set(letters))
    for name, option in OPTIONS.items():
        assert set(takers(name)) <= set(commands), name
        assert takers(name) or not option.is_command_line_only, name
        assert option.help, name
        assert bool(option.placeholder) == bool(option.kind), name
        assert text(option.default_value) in text(option.help) + text(option.placeholder), name
        for word in choices(name):
            assert re.fullmatch(r"[\w-]+", word), "completion does not quote it"
            assert word in text(option.help) + text(option.placeholder), name


def test_help_lists_the_table(commands):
    line = r"^  (?:-(\w),|   ) --(\S+) (\S*) +(.+)"
    for command, names in commands.items():
        rows = (OPTIONS[name] for name in names)
        expected = [tuple(map(text, (o.letter, o.name, o.placeholder, o.help))) for o in rows]
        listing = harness.ingot(command, "--help").stdout.partition("Example:")[0]
        assert re.findall(line, listing, re.M) == expected


def test_the_parser_takes_an_option_only_for_its_commands(commands):
    for name, option in OPTIONS.items():
        word = f"--{name}" if option.placeholder else f"--{name}=1"
        malformed = "a value must follow" if option.placeholder else "no value may follow"
        foreign = "this command does not take" if takers(name) else "unknown option"
        for command in commands:
            cause = malformed if command in takers(name) else foreign
            assert f"{cause} '--{name}'" in refusal(command, word)
        if text(option.letter) and option.placeholder:
            assert f"{malformed} '--{name}'" in refusal(takers(name)[0], f"-{text(option.letter)}")


def test_the_library_and_python_know_all_but_the_command_lines_own():
    for name, option in OPTIONS.items():
        wrong, cause = (True, "needs a") if option.placeholder else ("1", "takes no")
        message = f"unknown option '{name}'" if option.is_command_line_only else f"--{name} {cause}"
        with pytest.raises(ingot.UsageError, match=message):
            ingot.compile(FLOAT_MODEL, **{name.replace("-", "_"): wrong})
    with pytest.raises(ingot.UsageError) as raised:
        ingot.compile(FLOAT_MODEL, unheard_of=True)
    known = [name for name, option in OPTIONS.items() if not option.is_command_line_only]
    assert str(raised.value).endswith(f"the choices are {', '.join(known)}")


@pytest.mark.parametrize("name", WITH_CHOICES)
def test_only_the_choices_are_taken(name, tmp_path):
    command = takers(name)[0]
    output = ("-o", tmp_path) if command in takers("output") else ()
    assert ", ".join(choices(name)) in refusal(command, FLOAT_MODEL, *output, f"--{name}=other")
    for word in choices(name):
        if OPTIONS[name].is_command_line_only:
            assert harness.ingot(command, FLOAT_MODEL, f"--{name}={word}").stdout
        else:
            Handle().call("set_option", name.encode(), word.encode())


def test_a_keyword_becomes_text_by_its_kind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handle = Mock()
    set_options(handle, {"offload": ["adder", "a.so"], "lanes": (2, 4), "keep_float": (2, 4)})
    assert [each.args[1:] for each in handle.call.call_args_list] == [
        (b"offload", b"adder"),
        (b"offload", bytes(tmp_path / "a.so")),
        (b"lanes", b"2x4"),
        (b"keep-float", b"2"),
        (b"keep-float", b"4"),
    ]


def test_giving_a_default_changes_nothing():
    plain = harness.ingot("dump", FLOAT_MODEL).stdout, report_of("inspect", FLOAT_MODEL)
    given = [
        [
            f"--{name}={text(option.default_value)}"
            for name, option in OPTIONS.items()
            if option.default_value and command in takers(name)
        ]
        for command in ("dump", "inspect")
    ]
    assert harness.ingot("dump", FLOAT_MODEL, *given[0]).stdout == plain[0]
    assert report_of("inspect", FLOAT_MODEL, *given[1]) == plain[1]


def test_the_man_page_names_each_options_commands(commands):
    page = call("man", "-l", GENERATED / "ingot.1", env=os.environ | {"MANWIDTH": "400"})
    found = {}
    for group, body in re.findall(r"^ +For ([a-z, ]+):$(.*?)(?=^ +For |^\S)", page, re.M | re.S):
        for name in re.findall(r"^ {7}(?:-\w, )?--(\S+)", body, re.M):
            found[name] = set(commands if group == "all commands" else group.split(", "))
    assert found == {name: set(takers(name)) for name in OPTIONS if takers(name)}


def bash_offers(command, previous, word):
    script = 'source "$1"; COMP_WORDS=(ingot "$2"); _ingot ingot "$4" "$3"; echo "${COMPREPLY[@]}"'
    return call(
        "bash", "-c", script, "-", GENERATED / "ingot.bash", command, previous, word
    ).split()


def fish_offers(command, previous, word):
    line = f"ingot {command} {previous} {word}"
    script = "source $argv[1]; complete -C $argv[2]"
    return re.findall(
        r"^\S+", call("fish", "-N", "-c", script, GENERATED / "ingot.fish", line), re.M
    )


def zsh_offers(command, previous, word):
    """What the script gives to _arguments. test_install.py presses Tab in a real zsh."""
    script = '_arguments() { print -rl -- "$@" }; words=(ingot $2); CURRENT=3; source $1'
    given = call("zsh", "-fc", script, "-", GENERATED / "_ingot", command)
    if word:
        return re.findall(r"^\*?(--[\w-]+)", given, re.M)
    return re.search(rf"^\*{previous}=.*:\((.*)\)$", given, re.M)[1].split()


@pytest.mark.parametrize("offers", [bash_offers, fish_offers, zsh_offers])
def test_a_shell_offers_each_option_and_choice(offers, commands):
    for command, names in commands.items():
        assert set(offers(command, "", "--")) == {f"--{name}" for name in names}
    targets = [target["name"] for target in report_of("targets")["targets"]]
    for name, words in {
        "target": targets,
        **{each: choices(each) for each in WITH_CHOICES},
    }.items():
        assert set(offers(takers(name)[0], f"--{name}", "")) == set(words)


def test_cmake_names_only_options_of_compile(commands):
    """ingot_add_model passes any other on to the command, after OPTIONS."""
    source = (ROOT / "cmake/IngotModel.cmake").read_text()
    keywords = re.search(r"foreach\(keyword (.+)\)", source)[1].lower().split()
    assert {*keywords, *re.findall(r"--([a-z][\w-]+)", source)} <= set(commands["compile"])
