cmake_minimum_required(VERSION 3.24)
project(foldline LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()

find_package(Threads REQUIRED)
include(cmake/Dependencies.cmake)
add_compile_options(-Wall -Wextra -Werror)

set(version_file ${PROJECT_SOURCE_DIR}/../src/foldline/__init__.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version REGEX "^__version__")
string(REGEX MATCH "\".*\"" version "${version}")
set_source_files_properties(src/api/foldline.cpp src/api/model.cpp
  PROPERTIES COMPILE_DEFINITIONS FOLDLINE_VERSION=${version})

get_filename_component(default_venv ../.venv ABSOLUTE)
set(FOLDLINE_VENV "${default_venv}" CACHE PATH
    "A Python environment to take ONNX Runtime and TensorRT from, if the installation has neither.")
set_source_files_properties(src/backends/library.cpp
  PROPERTIES COMPILE_DEFINITIONS FOLDLINE_VENV="${FOLDLINE_VENV}")

# Everything behind the C API. Tests link it directly.
add_library(foldline_core STATIC
  src/backends/backend.cpp
  src/backends/cache_file.cpp
  src/backends/cpu.cpp
  src/backends/library.cpp
  src/bundle/bundle.cpp
  src/bundle/target.cpp
  src/core/files.cpp
  src/core/process.cpp
  src/core/safetensors.cpp
  src/executor/arena.cpp
  src/executor/draws.cpp
  src/executor/executor.cpp
  src/executor/padding.cpp
  src/executor/plan.cpp
  src/executor/schedule.cpp
  src/executor/sizes.cpp
  src/program/expression.cpp
  src/program/program.cpp)
target_include_directories(foldline_core PUBLIC src)
target_link_libraries(foldline_core PUBLIC gemmi json xxhash Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE onnxruntime)
add_subdirectory(src/inputs)
add_subdirectory(src/results)

set(shared_link_options LINKER:--no-undefined
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")

add_library(foldline SHARED src/api/batch.cpp src/api/foldline.cpp src/api/model.cpp)
target_include_directories(foldline PUBLIC include)
target_link_libraries(foldline PRIVATE foldline_core)
target_link_options(foldline PRIVATE ${shared_link_options})

add_executable(foldline-run examples/foldline_run.cpp)
target_link_libraries(foldline-run PRIVATE foldline cli11)
target_compile_options(foldline-run PRIVATE -O0)  # it only parses options, and CLI11 is large
set_target_properties(foldline-run PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")

install(TARGETS foldline foldline-run RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(FILES include/foldline.h DESTINATION include)

add_subdirectory(src/backends/tensorrt)
add_subdirectory(tests)
