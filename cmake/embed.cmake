# Writes OUTPUT, the initialisers of a table of every file under ROOT: {"path", "contents"}.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/*.[ch] ${ROOT}/*.py ${ROOT}/*.sv ${ROOT}/*.cpp ${ROOT}/*.futil
     ${ROOT}/page/* ${ROOT}/package/* ${ROOT}/wasm/*)
list(SORT paths)
set(table "")
foreach(path ${paths})
    file(READ ${ROOT}/${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND table "{\"${path}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${table}")
