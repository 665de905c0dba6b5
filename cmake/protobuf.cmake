# Generates the decoders for our subsets of ONNX's and TensorFlow's schemas.
find_program(PROTOC_C protoc-c REQUIRED)

function(add_decoder format schema)
    set(folder ${PROJECT_SOURCE_DIR}/src/import/${format})
    set(decoder ${GENERATED}/${schema}.pb-c.c ${GENERATED}/${schema}.pb-c.h)
    add_custom_command(
        OUTPUT ${decoder}
        COMMAND ${PROTOC_C} --proto_path=${folder} --c_out=${GENERATED} ${schema}.proto
        DEPENDS ${folder}/${schema}.proto
        VERBATIM)
    set(LIBRARY_SOURCES ${LIBRARY_SOURCES} ${decoder} PARENT_SCOPE)
endfunction()

add_decoder(onnx onnx)
add_decoder(tflite tensorflow)
