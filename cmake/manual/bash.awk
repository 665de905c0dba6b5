# Prints completion for bash, from what help.awk has read. With no match, bash offers files.

function print_value(flag,    pattern) {
    pattern = "    " flag (letter[flag] ? " | -" letter[flag] : "") ") "
    if (choices(flag))
        print pattern "words='" choices(flag) "' ;;"
    else if (value[flag] == "DIR")
        print pattern "compopt +o default -o dirnames 2>/dev/null; return ;;"
}

function print_flags(command,    i, words) {
    for (i = 1; i <= flag_count; i++)
        if ((command, flags[i]) in takes)
            words = words " " flags[i]
    print "    " command ",-*) words='" trim(words) "' ;;"
}

BEGIN {
    print "_ingot() {\n    local word=$2 previous=$3 words="
    print "    # bash splits --flag=value into three words."
    print "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    case $previous in"
    for (f = 1; f <= flag_count; f++)
        print_value(flags[f])
    print "    esac\n    case ${COMP_WORDS[1]},$word in"
    for (c = 1; c <= command_count; c++) {
        print_flags(commands[c])
        names = names commands[c] " "
    }
    print "    esac\n    ((COMP_CWORD == 1)) && words='" names "--help --version'"
    print "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}"
    print "complete -o default -F _ingot ingot"
}
