#pragma once

#include <vector>

#include "executor/plan.h"

namespace foldline {

// Asks the back end for one call.
void enqueue(Backend& backend, const Call& call);

// A run of calls that is the same each time it is reached, and so can be captured.
class Segment {
 public:
  void add(Call call) { calls_.push_back(std::move(call)); }
  const std::vector<Call>& calls() const { return calls_; }

  // Runs the calls directly the first time, as TensorRT needs after shapes change, captures them
  // the second time, and replays them from then on.
  void run(Backend& backend);

 private:
  struct Piece {
    std::size_t begin, end;  // of its calls
    Recording recording;     // empty if they run directly
  };

  void enqueue_range(Backend& backend, std::size_t begin, std::size_t end) const;
  void capture(Backend& backend);
  Recording try_capture(Backend& backend, std::size_t begin, std::size_t end) const;

  std::vector<Call> calls_;
  std::vector<Piece> pieces_;
  bool has_run_ = false;
};

// A segment, or a step that the host must attend to each time.
struct Node {
  const Step* step = nullptr;  // null for a segment
  Segment segment;
  std::vector<Node> body;  // of a loop
};

// Groups steps into the longest possible segments. Without `keep_taps`, taps vanish.
std::vector<Node> schedule(const std::vector<Step>& steps, const Plan& plan, const Values& sizes,
                           bool keep_taps);

}  // namespace foldline
