#pragma once

#include <vector>

#include "backends/backend.h"
#include "executor/arena.h"
#include "program/program.h"

namespace foldline {

// A view with its expressions evaluated.
struct Binding {
  Address address;
  std::int64_t bytes;
};

struct Transfer {
  Address to, from;
  std::int64_t bytes;
};

// A graph, kernel, copy or zero step, ready for a back end.
struct Call {
  const Step* step;
  std::vector<std::uint64_t> arguments;  // the views' addresses, or a kernel's arguments
  std::int64_t bytes = 0;                // of a copy or zero
  Grid grid{};
  std::vector<Transfer> before,
      after;  // move a graph's misaligned views to aligned places and back
};

// Where everything lies for jobs of one size.
class Plan {
 public:
  // Throws if a graph's calls differ in shape or a weight lies outside the section.
  Plan(const Program& program, const ArenaPlanner& planner, const Values& sizes,
       std::int64_t weights_bytes);

  const Needs& needs() const { return needs_; }

  // Must precede bind() and resolve().
  void place(const Memory& memory) { memory_ = memory; }
  std::byte* staging() const { return memory_.staging; }

  TensorType type(const View& view, const Values& values) const;

  // These throw if a view leaves its buffer, or a step overwrites what it reads.
  Binding bind(const View& view, const Values& values) const;
  Call resolve(const Step& step, const Values& values) const;

 private:
  void survey(const std::vector<Step>& steps, const Values& sizes);
  void survey_graph(const Step& step, const Values& sizes);
  void resolve_graph(const std::vector<Binding>& views, Call& call) const;

  const Program& program_;
  std::vector<std::int64_t> buffer_bytes_;
  ArenaLayout layout_;
  Needs needs_;
  Memory memory_;
};

// Whether a loop runs at least once in some iteration of the loops around it.
bool may_run(const Step& loop, const Values& sizes);

// Runs `work`, and adds the step's name to any error.
template <typename Work>
decltype(auto) at_step(const Step& step, Work&& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(describe(step) + ": " + error.what());
  }
}

}  // namespace foldline
