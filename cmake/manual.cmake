# The man page and shell completion are made from the command's own --help, so they cannot go stale.
function(add_manual form name folder)
    set(scripts ${PROJECT_SOURCE_DIR}/cmake/manual)
    add_custom_command(
        OUTPUT ${GENERATED}/${name}
        COMMAND env INGOT=$<TARGET_FILE:ingot> awk -f ${scripts}/help.awk -f ${scripts}/${form}.awk
                > ${GENERATED}/${name}
        DEPENDS ingot ${scripts}/help.awk ${scripts}/${form}.awk
        VERBATIM)
    target_sources(ingot_manual PRIVATE ${GENERATED}/${name})
    install(FILES ${GENERATED}/${name} DESTINATION ${folder})
endfunction()

add_custom_target(ingot_manual ALL)
add_manual(man ingot.1 ${CMAKE_INSTALL_MANDIR}/man1)
add_manual(bash ingot.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
add_manual(zsh _ingot ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
add_manual(fish ingot.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
