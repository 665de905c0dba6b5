# Generates the decoder for our subset of the ONNX schema.
find_program(PROTOC_C protoc-c REQUIRED)
set(ONNX_SCHEMA_FOLDER ${PROJECT_SOURCE_DIR}/src/import/onnx)
add_custom_command(
    OUTPUT ${GENERATED}/onnx.pb-c.c ${GENERATED}/onnx.pb-c.h
    COMMAND ${PROTOC_C} --proto_path=${ONNX_SCHEMA_FOLDER} --c_out=${GENERATED} onnx.proto
    DEPENDS ${ONNX_SCHEMA_FOLDER}/onnx.proto
    VERBATIM)
list(APPEND LIBRARY_SOURCES ${GENERATED}/onnx.pb-c.c ${GENERATED}/onnx.pb-c.h)
