#include "executor/arena.h"

#include <algorithm>

namespace foldline {
namespace {

// Positions in the program's text, both included.
struct Span {
  int first = -1, last = -1;
};

// Also lists the loops, each after those that it holds.
void trace_lifetimes(const std::vector<Step>& steps, int& position, std::vector<Span>& lives,
                     std::vector<Span>& loops) {
  for (const auto& step : steps) {
    const int here = position++;
    for (const auto& view : step.views) {
      auto& life = lives[view.buffer];
      life = {life.first < 0 ? here : life.first, here};
    }
    if (step.op == Op::loop) {
      trace_lifetimes(step.body, position, lives, loops);
      loops.push_back({here, position - 1});
    }
  }
}

std::vector<Span> find_lifetimes(const Program& program) {
  std::vector<Span> lives(program.buffers.size()), loops;
  int position = 0;
  for (const auto& stage : program.stages) trace_lifetimes(stage.steps, position, lives, loops);
  for (const auto& loop : loops) {
    for (auto& life : lives) {
      const bool touches = life.first <= loop.last && life.last >= loop.first;
      const bool inside = life.first >= loop.first && life.last <= loop.last;
      if (touches && !inside) {
        life = {std::min(life.first, loop.first), std::max(life.last, loop.last)};
      }
    }
  }
  return lives;
}

}  // namespace

ArenaPlanner::ArenaPlanner(const Program& program) : conflicts_(program.buffers.size()) {
  const auto lives = find_lifetimes(program);
  for (std::uint32_t buffer = 0; buffer < lives.size(); ++buffer) {
    if (lives[buffer].first >= 0 && !program.buffers[buffer].weights_offset)
      used_.push_back(buffer);
  }
  std::stable_sort(used_.begin(), used_.end(),
                   [&](auto a, auto b) { return lives[a].first < lives[b].first; });
  for (auto a = used_.begin(); a != used_.end(); ++a) {
    for (auto b = a + 1; b != used_.end() && lives[*b].first <= lives[*a].last; ++b) {
      conflicts_[*a].push_back(*b);
      conflicts_[*b].push_back(*a);
    }
  }
}

// Largest first, each at the lowest offset that is free for its whole life.
ArenaLayout ArenaPlanner::plan(const std::vector<std::int64_t>& bytes) const {
  auto order = used_;
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return bytes[a] > bytes[b]; });

  ArenaLayout layout{std::vector<std::int64_t>(bytes.size()), 0};
  std::vector<std::int64_t> ends(bytes.size());  // zero until placed
  for (const auto buffer : order) {
    const auto size = aligned(bytes[buffer]);
    checked_sum(layout.bytes, size);
    std::int64_t offset = 0;
    // A few sweeps cost less than sorting the conflicts by offset.
    for (std::int64_t before = -1; before != offset;) {
      before = offset;
      for (const auto other : conflicts_[buffer]) {
        if (offset < ends[other] && layout.offsets[other] < offset + size) offset = ends[other];
      }
    }
    layout.offsets[buffer] = offset;
    ends[buffer] = offset + size;
    layout.bytes = std::max(layout.bytes, ends[buffer]);
  }
  return layout;
}

}  // namespace foldline
