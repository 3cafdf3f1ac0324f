#pragma once

#include <cstddef>

#include "backends/backend.h"
#include "core/tensor.h"

// Moves tensors between their true shapes and the host's copy of a view, which may be larger on any
// axis and of another type. `host` holds `view.bytes()`.
namespace foldline {

// Throws if the tensor does not fit, or has a value that an i32 view cannot hold.
// A null tensor leaves `fill` everywhere.
void pad(const Tensor* tensor, double fill, const TensorType& view, std::byte* host);

// Throws if `shape` does not fit.
Tensor crop(const std::byte* host, const TensorType& view, const Shape& shape);

}  // namespace foldline
