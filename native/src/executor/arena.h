#pragma once

#include <cstdint>
#include <vector>

#include "core/shapes.h"
#include "program/program.h"

namespace foldline {

constexpr std::int64_t kAlignment = 256;

inline std::int64_t aligned(std::int64_t bytes) {
  return checked_sum(bytes, kAlignment - 1) / kAlignment * kAlignment;
}

struct ArenaLayout {
  std::vector<std::int64_t> offsets;  // in bytes, by buffer
  std::int64_t bytes = 0;
};

// Packs a program's buffers so that those alive together never overlap.
class ArenaPlanner {
 public:
  // Finds which buffers are alive together, which no job changes.
  explicit ArenaPlanner(const Program& program);

  // `bytes` is the size of each buffer. Weights and unused buffers take no room.
  ArenaLayout plan(const std::vector<std::int64_t>& bytes) const;

 private:
  std::vector<std::uint32_t> used_;
  std::vector<std::vector<std::uint32_t>> conflicts_;  // by buffer
};

}  // namespace foldline
