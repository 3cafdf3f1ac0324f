#include "executor/padding.h"

#include <algorithm>
#include <cmath>

#include "core/bfloat16.h"
#include "core/shapes.h"

namespace foldline {
namespace {

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, std::int32_t>) {
    if (!(value == std::trunc(value) && value >= -0x1p31 && value < 0x1p31)) {
      throw std::runtime_error(std::to_string(value) + " is not a 32-bit integer");
    }
    return static_cast<To>(value);
  } else {
    return static_cast<To>(static_cast<float>(value));
  }
}

// Calls visit(offset in the tensor, offset in the view, length) for each run that is dense in both.
template <typename Visit>
void for_each_run(const Shape& shape, const Shape& padded, Visit visit) {
  auto outer = shape.size();
  std::int64_t length = 1, stride = 1;
  while (outer > 0 && length == stride) {
    --outer;
    length *= shape[outer];
    stride *= padded[outer];
  }
  const auto total = element_count(shape);
  for (std::int64_t run = 0; run * length < total; ++run) {
    std::int64_t offset = 0, rest = run, step = stride;
    for (auto axis = outer; axis-- > 0;) {
      offset += rest % shape[axis] * step;
      rest /= shape[axis];
      step *= padded[axis];
    }
    visit(run * length, offset, length);
  }
}

void check_fit(const Shape& shape, const Shape& padded) {
  if (!std::equal(shape.begin(), shape.end(), padded.begin(), padded.end(), std::less_equal<>())) {
    throw std::runtime_error("shape " + shape_text(shape) + " does not fit the view " +
                             shape_text(padded));
  }
}

template <typename Stored>
void pad_as(const Tensor* tensor, double fill, const Shape& padded, std::byte* host) {
  auto* stored = reinterpret_cast<Stored*>(host);
  if (!tensor || tensor->shape != padded) {
    std::fill_n(stored, element_count(padded), convert<Stored>(fill));
  }
  if (!tensor) return;
  check_fit(tensor->shape, padded);
  std::visit(
      [&](const auto& values) {
        for_each_run(tensor->shape, padded, [&](auto from, auto to, auto length) {
          for (std::int64_t i = 0; i < length; ++i)
            stored[to + i] = convert<Stored>(values[from + i]);
        });
      },
      tensor->values);
}

template <typename Stored, typename Value>
Tensor crop_as(const std::byte* host, const Shape& padded, const Shape& shape) {
  check_fit(shape, padded);
  const auto* stored = reinterpret_cast<const Stored*>(host);
  std::vector<Value> values(element_count(shape));
  for_each_run(shape, padded, [&](auto to, auto from, auto length) {
    for (std::int64_t i = 0; i < length; ++i) values[to + i] = convert<Value>(stored[from + i]);
  });
  return {shape, std::move(values)};
}

}  // namespace

void pad(const Tensor* tensor, double fill, const TensorType& view, std::byte* host) {
  if (view.dtype == DType::f32) return pad_as<float>(tensor, fill, view.shape, host);
  if (view.dtype == DType::bf16) return pad_as<Bfloat16>(tensor, fill, view.shape, host);
  return pad_as<std::int32_t>(tensor, fill, view.shape, host);
}

Tensor crop(const std::byte* host, const TensorType& view, const Shape& shape) {
  if (view.dtype == DType::f32) return crop_as<float, float>(host, view.shape, shape);
  if (view.dtype == DType::bf16) return crop_as<Bfloat16, float>(host, view.shape, shape);
  return crop_as<std::int32_t, std::int32_t>(host, view.shape, shape);
}

}  // namespace foldline
