# Prints completion for zsh, from what help.awk has read.

function quote(text) {
    return "'" replace(text, "'", "'\\''") "'"
}

function escape(text) {
    return replace(replace(replace(text, "[", "\\["), "]", "\\]"), ":", "\\:")
}

# An argument of _arguments. The star lets the option be given again.
function specification(flag, spelling, joiner,    action) {
    if (value[flag] == "")
        return quote(spelling "[" escape(help[flag]) "]")
    action = choices(flag) ? "(" choices(flag) ")" : value[flag] == "DIR" ? "_files -/" : "_files"
    return quote("*" spelling joiner "[" escape(help[flag]) "]:" escape(value[flag]) ":" action)
}

function print_command(command,    i, flag) {
    print command ") _arguments \\"
    for (i = 1; i <= flag_count; i++) {
        flag = flags[i]
        if (!((command, flag) in takes))
            continue
        print "    " specification(flag, flag, "=") " \\"
        if (letter[flag])
            print "    " specification(flag, "-" letter[flag], "+") " \\"
    }
    print "    '*:file:_files' ;;"
}

BEGIN {
    print "#compdef ingot\nlocal -a names=("
    for (c = 1; c <= command_count; c++)
        print "    " quote(commands[c] ":" summary[commands[c]])
    print ")\nif ((CURRENT == 2)); then\n    _describe command names\n    return\nfi"
    print "shift words\n((CURRENT--))\ncase $words[1] in"
    for (c = 1; c <= command_count; c++)
        print_command(commands[c])
    print "esac"
}
