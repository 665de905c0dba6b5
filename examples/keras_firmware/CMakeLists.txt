cmake_minimum_required(VERSION 3.20)
project(keras_firmware LANGUAGES C)

find_package(Ingot REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Most projects keep a trained model beside their sources, and need no such step.
add_custom_command(
    OUTPUT digits.tflite pictures.inc
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/train.py ${PROJECT_BINARY_DIR}
    DEPENDS train.py
    VERBATIM)

ingot_add_model(digits MODEL ${PROJECT_BINARY_DIR}/digits.tflite TARGET cortex-m4 RAM 2K)

set(BOARD ${PROJECT_SOURCE_DIR}/../firmware)
add_executable(firmware main.c ${BOARD}/board.c)
target_include_directories(firmware PRIVATE ${BOARD} ${PROJECT_BINARY_DIR})
target_link_libraries(firmware PRIVATE digits)
target_link_options(firmware PRIVATE -nostartfiles -T${BOARD}/board.ld)

add_custom_target(run COMMAND firmware USES_TERMINAL)
