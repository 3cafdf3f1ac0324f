#pragma once

#include "backends/backend.h"

// The one entry point of libfoldline_tensorrt.so. It passes C++ types and throws, so the module and
// libfoldline are built and installed together. The caller owns the result.
extern "C" __attribute__((visibility("default"))) foldline::Backend* foldline_open_tensorrt(
    const foldline::Bundle& bundle, const foldline::Program& program,
    const std::filesystem::path& cache);
