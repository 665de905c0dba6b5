# Brings the staged files into line with Debian's conventions, before cpack packs them.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${usr}/share/man/man1/ingot.1 COMMAND_ERROR_IS_FATAL ANY)
file(GLOB_RECURSE archive ${usr}/libingot.a)
execute_process(COMMAND strip -D --strip-debug ${archive} COMMAND_ERROR_IS_FATAL ANY)
