#pragma once

#include <stdexcept>
#include <string>

#include "core/tensor.h"

namespace foldline {

inline std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) throw std::overflow_error("a size overflows 64 bits");
  return a;
}

inline std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) throw std::overflow_error("a size overflows 64 bits");
  return a;
}

inline std::string shape_text(const Shape& shape) {
  std::string text;
  for (const auto extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const auto extent : shape) {
    if (extent < 0) throw std::runtime_error("shape " + shape_text(shape) + " is negative");
    count = checked_product(count, extent);
  }
  return count;
}

// The values of a tensor of either type, as stored.
inline std::string_view tensor_bytes(const Tensor& tensor) {
  return std::visit(
      [](const auto& values) {
        return std::string_view(reinterpret_cast<const char*>(values.data()),
                                values.size() * sizeof(values[0]));
      },
      tensor.values);
}

}  // namespace foldline
