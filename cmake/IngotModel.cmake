#[[
ingot_add_model(<target> MODEL <file> [TARGET <ingot target>] [NAME <prefix>] [RAM <size>]
                [FLASH <size>] [OPTIONS <word>...] [DEPENDS <file or target>...])

Makes a static library of a model, whose code is generated during the build.
docs/build-systems.md is the guide.
]]
cmake_policy(VERSION 3.20)

# A model's flags are known only once it is compiled. So the build then runs this file as a script,
# which turns the report into response files for the compiler and the linker, and a summary.
if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
    file(READ "${STEM}.json" report)
    foreach(field files cflags ldflags)
        string(JSON words GET "${report}" ${field})
        string(REGEX MATCHALL "\"[^\"]*\"" ${field} "${words}")
    endforeach()
    if(NOT files MATCHES "\\.c\"")
        string(JSON target GET "${report}" target)
        file(REMOVE "${STEM}.json")
        message(FATAL_ERROR "ingot_add_model builds C, which the target ${target} does not write")
    endif()
    if(PROJECT_NAMES_CORE AND cflags MATCHES "-mcpu=")
        list(FILTER cflags EXCLUDE REGEX "^\"-m(cpu|fpu|float-abi|thumb)")
    endif()
    foreach(field cflags ldflags)
        list(JOIN ${field} "\n" lines)
        file(WRITE "${STEM}.${field}" "${lines}\n")
    endforeach()
    foreach(field name arena_bytes state_bytes weight_bytes)
        string(JSON ${field} GET "${report}" ${field})
    endforeach()
    math(EXPR ram "${arena_bytes} + ${state_bytes}")
    message(STATUS "${name}: ${ram} bytes of RAM, ${weight_bytes} bytes of constants")
    return()
endif()

function(ingot_add_model library)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET;NAME;RAM;FLASH" "OPTIONS;DEPENDS")
    _ingot_check_arguments()
    if(NOT DEFINED arg_NAME)
        string(MAKE_C_IDENTIFIER "${library}" arg_NAME)
    endif()
    get_filename_component(model "${arg_MODEL}" ABSOLUTE)
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/ingot_models/${library}")
    set(stem "${folder}/${arg_NAME}")
    set(options ${arg_OPTIONS})
    foreach(keyword TARGET NAME RAM FLASH)
        if(DEFINED arg_${keyword})
            string(TOLOWER ${keyword} option)
            list(APPEND options --${option} "${arg_${keyword}}")
        endif()
    endforeach()

    # The report is the first output, because the dependency file's rule is for it. The Makefile
    # generator only adds to its record of such rules, so a file that has gone would stay in it,
    # and make every build compile the model again.
    # The folder is the build's own, and a failed step leaves only some of its files: hence --force.
    set(record "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${library}.dir/compiler_depend.internal")
    _ingot_project_names_core(names_core)
    set(nowhere /dev/null)
    if(CMAKE_HOST_WIN32 AND NOT CMAKE_GENERATOR MATCHES "MSYS|Unix")
        set(nowhere NUL)
    endif()
    add_custom_command(
        OUTPUT "${stem}.json" "${stem}.c" "${stem}.h" "${stem}.cflags" "${stem}.ldflags"
        COMMAND Ingot::command compile "${model}" -o "${folder}" --depfile "${stem}.d" --force
                ${options} > ${nowhere}
        COMMAND "${CMAKE_COMMAND}" "-DSTEM=${stem}" -DPROJECT_NAMES_CORE=${names_core}
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        COMMAND "${CMAKE_COMMAND}" -E rm -f "${record}"
        DEPENDS Ingot::command "${model}" ${arg_DEPENDS}
        DEPFILE "${stem}.d"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        COMMENT "Compiling the model ${library}"
        VERBATIM)

    # The assembler finds NAME.weights through the include folder, which it would not at link time.
    add_library(${library} STATIC "${stem}.json" "${stem}.c" "${stem}.h")
    target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${folder}>")
    target_compile_options(${library} PRIVATE -O2 -fno-fast-math -fno-lto "@${stem}.cflags")
    target_link_options(${library} INTERFACE "$<BUILD_INTERFACE:@${stem}.ldflags>")
    target_link_libraries(${library} INTERFACE m)
    # Models share the names of their kernels, so no two can be one translation unit.
    set_target_properties(${library} PROPERTIES
        UNITY_BUILD OFF ADDITIONAL_CLEAN_FILES "${stem}.weights" INGOT_REPORT "${stem}.json"
        INGOT_WEIGHTS "${stem}.weights")
endfunction()

# Reads the variables of ingot_add_model.
function(_ingot_check_arguments)
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        list(GET arg_UNPARSED_ARGUMENTS 0 word)
        set(problem "'${word}' is none of MODEL, TARGET, NAME, RAM, FLASH, OPTIONS and DEPENDS")
    elseif(arg_KEYWORDS_MISSING_VALUES MATCHES "MODEL|TARGET|NAME|RAM|FLASH")
        set(problem "${CMAKE_MATCH_0} needs a value")
    elseif(NOT DEFINED arg_MODEL)
        set(problem "name the model's file after MODEL")
    elseif(arg_OPTIONS MATCHES "(^|;)(--target|--name|--output|-o|--package|--depfile)($|[;=])")
        set(problem "OPTIONS cannot hold ${CMAKE_MATCH_2}; TARGET and NAME have keywords")
    elseif(CMAKE_CROSSCOMPILING AND "${arg_TARGET}" MATCHES "^(native)?$")
        set(problem "this project is built for another machine, so give its TARGET, "
                    "such as cortex-m4 or c")
    elseif(NOT CMAKE_C_COMPILER_LOADED)
        set(problem "a model is C, so add C to the languages of project()")
    else()
        return()
    endif()
    message(FATAL_ERROR "ingot_add_model(${library}): " ${problem})
endfunction()

# Firmware knows its own core, FPU and calling convention better than the model's target does.
function(_ingot_project_names_core result)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
    get_directory_property(options COMPILE_OPTIONS)
    if("${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${configuration}} ${options}" MATCHES "-m(cpu|arch)=")
        set(${result} ON PARENT_SCOPE)
    else()
        set(${result} OFF PARENT_SCOPE)
    endif()
endfunction()
