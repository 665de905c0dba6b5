cmake_minimum_required(VERSION 3.20)
project(classify LANGUAGES C)

find_package(Ingot REQUIRED)
ingot_add_model(classifier MODEL model.onnx)

add_executable(classify main.c)
target_link_libraries(classify PRIVATE classifier m)
