#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/tensor.h"
#include "executor/sizes.h"

namespace foldline {

using PhiloxBlock = std::array<std::uint32_t, 4>;

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The key's low word is its first.
PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key);

// The random numbers of one job.
class Draws {
 public:
  // Only integer inputs enter the key. They identify the job, and unlike floats they cannot differ
  // in their last bit between two ways of preparing it.
  Draws(std::uint64_t seed, const Inputs& inputs);

  // Each index into the first `stream_axes` axes has a stream of its own.
  Tensor normal(const std::string& name, const Shape& shape, std::size_t stream_axes) const;

  // In [0, 1), with streams as for `normal`.
  Tensor uniform(const std::string& name, const Shape& shape, std::size_t stream_axes) const;

  // Distinct integers below `population` along the last axis; the other axes are streams.
  Tensor subset(const std::string& name, const Shape& shape, std::int64_t population) const;

 private:
  std::uint64_t job_key_;
};

}  // namespace foldline
