# Reads what the command in $INGOT says of itself, for the other scripts here to print.
#
#   version, tagline, epilogue          from `ingot --version` and `ingot --help`
#   commands[1..command_count]          the index of summary, usage, details and example
#   flags[1..flag_count]                the index of letter, value, help and topic
#   takes[command, flag]                set if the command has that option

function ask(words, lines,    command, count, line) {
    command = "\"$INGOT\" " words
    while ((command | getline line) > 0)
        lines[++count] = line
    if (close(command) || !count) {
        print "`ingot " words "` failed" > "/dev/stderr"
        exit 1
    }
    return count
}

function trim(text) {
    sub(/^ +/, "", text)
    return text
}

# The line's words after the first `count`.
function after(line, count) {
    while (count--)
        sub(/^ *[^ ]+/, "", line)
    return trim(line)
}

function read_overview(    lines, count, i, section, words) {
    count = ask("--help", lines)
    for (i = 1; lines[i] != ""; i++)
        tagline = tagline lines[i] "\n"
    for (; i <= count; i++) {
        if (lines[i] ~ /^(Commands|Exit status):/ || lines[i] == "")
            section = lines[i]
        if (section ~ /^Exit/)
            epilogue = epilogue lines[i] "\n"
        if (section == "Commands:" && lines[i] ~ /^ /) {
            split(lines[i], words, " ")
            commands[++command_count] = words[1]
            summary[words[1]] = after(lines[i], 1)
        }
    }
}

# As "  -o, --output DIR   the folder". One space before a value; more before the help.
function read_option(command, heading, line,    words, flag, short, has_value) {
    if (line ~ /^ +-[a-z],/) {
        short = substr(trim(line), 2, 1)
        line = after(line, 1)
    }
    split(line, words, " ")
    flag = words[1]
    takes[command, flag] = 1
    if (flag in help)
        return
    has_value = line ~ /^ *--[^ ]+ [^ ]/
    flags[++flag_count] = flag
    topic[flag] = substr(heading, 1, length(heading) - 1)
    letter[flag] = short
    value[flag] = has_value ? words[2] : ""
    help[flag] = after(line, 1 + has_value)
}

function read_command(command,    lines, count, i, section) {
    count = ask(command " --help", lines)
    usage[command] = after(lines[1], 1)
    for (i = 3; i <= count; i++) {
        if (lines[i] ~ /^([A-Za-z ]*[Oo]ptions|Examples?):$/)
            section = lines[i]
        else if (section == "")
            details[command] = details[command] lines[i] "\n"
        else if (section ~ /^Example/)
            example[command] = example[command] substr(lines[i], 3) "\n"
        else if (lines[i] != "")
            read_option(command, section, lines[i])
    }
}

function read_targets(    lines, count, i, words) {
    count = ask("targets", lines)
    for (i = 1; i <= count; i++)
        if (lines[i] ~ /^[a-z]/ && split(lines[i], words, " "))
            targets = targets " " words[1]
    targets = trim(targets)
}

# The words that an option's value can be, with spaces between them; "" for any.
function choices(flag,    words) {
    if (value[flag] == "TARGET")
        return targets
    words = value[flag] ~ /^[a-z0-9|]+$/ ? value[flag] : ""
    gsub(/\|/, " ", words)
    return words
}

# The commands that have an option.
function takers(flag, separator,    i, names) {
    for (i = 1; i <= command_count; i++)
        if ((commands[i], flag) in takes)
            names = names (names == "" ? "" : separator) commands[i]
    return names
}

# gsub's handling of backslashes differs between awks.
function replace(text, old, new,    at, done) {
    while ((at = index(text, old))) {
        done = done substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return done text
}

BEGIN {
    ask("--version", first_line)
    version = first_line[1]
    read_overview()
    read_targets()
    for (c = 1; c <= command_count; c++)
        read_command(commands[c])
}
