#pragma once

#include "backends/backend.h"

namespace foldline {

// Runs the bundle's ONNX graphs on ONNX Runtime, which it loads now.
std::unique_ptr<Backend> open_cpu_backend(const Bundle& bundle, const Program& program);

}  // namespace foldline
