# Prints the man page, from what help.awk has read.

function roff(text) {
    sub(/\n+$/, "", text)
    text = replace(replace(text, "\\", "\\e"), "-", "\\-")
    # Without \& a line that starts with a full stop would be a request.
    return "\\&" replace(replace(replace(text, "`", "\\(ga"), "'", "\\(aq"), "\n", "\n\\&")
}

function print_command(command) {
    print ".SS \"" roff(usage[command]) "\"\n" roff(details[command])
    print ".IP\n.EX\n" roff(example[command]) "\n.EE"
}

# The options on a topic that belong to the same commands.
function print_group(name, group,    i, flag, names) {
    print ".PP\nFor " (split(group, names, " ") == command_count ? "all commands" : group) ":"
    for (i = 1; i <= flag_count; i++) {
        flag = flags[i]
        if (topic[flag] != name || takers(flag, ", ") != group)
            continue
        print ".TP\n\\fB" roff((letter[flag] ? "-" letter[flag] ", " : "") flag) "\\fR \\fI" \
            roff(value[flag]) "\\fR\n" roff(help[flag])
    }
}

function print_topic(name,    i, done) {
    print ".SH \"" toupper(name) "\""
    for (i = 1; i <= flag_count; i++)
        if (topic[flags[i]] == name && !done[takers(flags[i], ", ")]++)
            print_group(name, takers(flags[i], ", "))
}

BEGIN {
    print ".TH INGOT 1 \"\" \"" version "\" \"User Commands\"\n.nh\n.ad l"
    print ".SH NAME\ningot \\- compile neural networks ahead of time"
    print ".SH SYNOPSIS\n.B ingot\n.I COMMAND\n[arguments] [options]"
    print ".SH DESCRIPTION\n" roff(tagline) "\n.SH COMMANDS"
    for (c = 1; c <= command_count; c++)
        print_command(commands[c])
    for (f = 1; f <= flag_count; f++)
        if (!printed[topic[flags[f]]]++)
            print_topic(topic[flags[f]])
    print ".SH \"EXIT STATUS\"\n" roff(after(epilogue, 2))
}
