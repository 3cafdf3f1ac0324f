#pragma once

#include <vector>

#include "core/tensor.h"
#include "inputs/layout.h"
#include "results/cell_list.h"

namespace foldline {

// Returns the number of samples. Throws std::runtime_error if an output that every program returns
// is missing or misshapen, or if any output is not finite.
std::size_t check_outputs(const Layout& layout, const Tensors& outputs);

// One sample's part of an output, without the first axis.
Tensor sample_of(const Tensor& output, std::size_t sample);

std::vector<Point> sample_points(const Tensors& outputs, std::size_t sample);

}  // namespace foldline
