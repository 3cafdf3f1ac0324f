# Only headers are needed here: the module loads TensorRT and the CUDA driver at run time.
set(TENSORRT_ROOT "$ENV{TENSORRT_ROOT}" CACHE PATH "TensorRT or TensorRT-RTX, with include/ in it")
if(TENSORRT_ROOT)
  find_path(tensorrt_include NvInferRuntime.h PATHS "${TENSORRT_ROOT}" PATH_SUFFIXES include
            NO_DEFAULT_PATH NO_CACHE)
  if(NOT tensorrt_include)
    message(FATAL_ERROR "TENSORRT_ROOT is ${TENSORRT_ROOT}, which has no include/NvInferRuntime.h")
  endif()
else()
  find_path(tensorrt_include NvInferRuntime.h NO_CACHE)
endif()
find_path(cuda_include cuda_runtime_api.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
          PATH_SUFFIXES include NO_CACHE)

if(NOT tensorrt_include OR NOT cuda_include)
  message(STATUS "Skipping the tensorrt back end: it needs the headers of TensorRT (set "
                 "TENSORRT_ROOT) and of CUDA (set CUDA_HOME). The cpu back end needs neither.")
  return()
endif()
message(STATUS "Building the tensorrt back end against ${tensorrt_include}")

add_library(foldline_tensorrt MODULE driver.cpp engine.cpp module.cpp)
target_include_directories(foldline_tensorrt SYSTEM PRIVATE "${tensorrt_include}" "${cuda_include}")
target_compile_definitions(foldline_tensorrt PRIVATE FOLDLINE_TENSORRT_ROOT="${TENSORRT_ROOT}")
target_link_libraries(foldline_tensorrt PRIVATE foldline_core)
target_link_options(foldline_tensorrt PRIVATE ${shared_link_options})
set_target_properties(foldline_tensorrt PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS foldline_tensorrt LIBRARY DESTINATION lib)
