#include "executor/schedule.h"

#include "core/process.h"

namespace foldline {

void enqueue(Backend& backend, const Call& call) {
  const auto& step = *call.step;
  const auto copy = [&](const Transfer& transfer) {
    if (transfer.bytes > 0) backend.copy(transfer.to, transfer.from, transfer.bytes);
  };
  at_step(step, [&] {
    if (step.op == Op::graph) {
      for (const auto& transfer : call.before) copy(transfer);
      backend.run_graph(step.target, call.arguments);
      for (const auto& transfer : call.after) copy(transfer);
    } else if (step.op == Op::kernel) {
      const bool has_blocks = call.grid[0] > 0 && call.grid[1] > 0 && call.grid[2] > 0;
      if (has_blocks) backend.launch(step.target, call.grid, call.arguments);
    } else if (step.op == Op::copy) {
      copy({call.arguments[1], call.arguments[0], call.bytes});
    } else if (call.bytes > 0) {
      backend.zero(call.arguments[0], call.bytes);
    }
  });
}

void Segment::run(Backend& backend) {
  if (!has_run_ || !backend.can_capture()) {
    enqueue_range(backend, 0, calls_.size());
    has_run_ = true;
    return;
  }
  if (pieces_.empty()) capture(backend);
  for (const auto& piece : pieces_) {
    if (piece.recording) {
      piece.recording();
    } else {
      enqueue_range(backend, piece.begin, piece.end);
    }
  }
}

void Segment::enqueue_range(Backend& backend, std::size_t begin, std::size_t end) const {
  for (auto i = begin; i < end; ++i) enqueue(backend, calls_[i]);
}

// A graph that cannot be captured splits the segment, and runs directly between the recordings.
void Segment::capture(Backend& backend) {
  const auto capturable = [&](std::size_t i) {
    const auto& step = *calls_[i].step;
    return step.op != Op::graph || backend.can_capture_graph(step.target);
  };
  std::vector<Piece> pieces;
  for (std::size_t begin = 0, end = 0; begin < calls_.size(); begin = end) {
    const bool recorded = capturable(end++);
    while (end < calls_.size() && capturable(end) == recorded) ++end;
    pieces.push_back({begin, end, recorded ? try_capture(backend, begin, end) : Recording()});
  }
  pieces_ = std::move(pieces);
}

Recording Segment::try_capture(Backend& backend, std::size_t begin, std::size_t end) const {
  try {
    return backend.capture([&] { enqueue_range(backend, begin, end); });
  } catch (const std::runtime_error& error) {
    warn(std::to_string(end - begin) + " steps run without a CUDA graph: " + error.what());
    return {};
  }
}

std::vector<Node> schedule(const std::vector<Step>& steps, const Plan& plan, const Values& sizes,
                           bool keep_taps) {
  std::vector<Node> nodes;
  for (const auto& step : steps) {
    const bool on_device =
        step.op == Op::graph || step.op == Op::kernel || step.op == Op::copy || step.op == Op::zero;
    at_step(step, [&] {
      if (on_device && !step.uses_index) {
        if (nodes.empty() || nodes.back().step) nodes.emplace_back();
        nodes.back().segment.add(plan.resolve(step, sizes));
      } else if (step.op == Op::loop) {
        if (!may_run(step, sizes)) return;
        nodes.push_back({&step, {}, schedule(step.body, plan, sizes, keep_taps)});
      } else if (step.op != Op::tap || keep_taps) {
        nodes.push_back({&step, {}, {}});
      }
    });
  }
  return nodes;
}

}  // namespace foldline
