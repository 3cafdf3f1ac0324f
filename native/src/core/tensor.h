#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace foldline {

using Shape = std::vector<std::int64_t>;

// A dense, row-major tensor on the host. Files' narrower integers widen on reading.
struct Tensor {
  Shape shape;
  std::variant<std::vector<float>, std::vector<std::int32_t>> values;

  const std::vector<float>& floats() const { return std::get<0>(values); }
  const std::vector<std::int32_t>& ints() const { return std::get<1>(values); }
};

using Tensors = std::map<std::string, Tensor>;

}  // namespace foldline
