# Prints completion for fish, from what help.awk has read.

function quote(text) {
    return "'" replace(replace(text, "\\", "\\\\"), "'", "\\'") "'"
}

function argument(flag) {
    if (choices(flag))
        return " -x -a " quote(choices(flag))
    if (value[flag] == "DIR")
        return " -x -a '(__fish_complete_directories)'"
    return value[flag] == "" ? "" : " -r"
}

BEGIN {
    for (c = 1; c <= command_count; c++)
        print "complete -c ingot -n __fish_use_subcommand -f -a " commands[c] " -d " \
            quote(summary[commands[c]])
    for (f = 1; f <= flag_count; f++) {
        flag = flags[f]
        print "complete -c ingot -n " quote("__fish_seen_subcommand_from " takers(flag, " ")) \
            (letter[flag] ? " -s " letter[flag] : "") " -l " substr(flag, 3) argument(flag) \
            " -d " quote(help[flag])
    }
}
