#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "executor/schedule.h"
#include "executor/sizes.h"

namespace foldline {

struct RunSettings {
  std::uint64_t seed = 0;
  Choices choices;
  bool profile = false;  // time each step, and capture nothing
};

struct Cost {
  std::int64_t calls = 0;
  double seconds = 0;
};

struct RunResult {
  Tensors outputs;
  Tensors taps;                               // our own values, at the taps that were replayed
  std::map<std::string, std::int64_t> sizes;  // those from the job and from options
  std::map<std::string, double> stage_seconds;
  std::map<std::tuple<std::string, Op, std::string>, Cost> profile;  // by stage, op and name
  std::int64_t peak_bytes = 0;
};

// Runs a program on a back end, one job at a time. Both must outlive it.
class Executor {
 public:
  Executor(const Program& program, Backend& backend, std::int64_t weights_bytes);

  // Throws if the job is refused or fails. The executor is then ready for the next.
  RunResult run(const Tensors& job, const Tensors& replay, const RunSettings& settings);

 private:
  // Kept, with its recordings, for as long as jobs have the same sizes.
  struct Prepared {
    Values sizes;
    bool keeps_taps;
    Plan plan;
    std::vector<std::vector<Node>> stages;
  };

  void prepare(const Values& sizes, bool keep_taps);

  const Program& program_;
  Backend& backend_;
  std::int64_t weights_bytes_;
  ArenaPlanner planner_;
  std::optional<Prepared> prepared_;
};

}  // namespace foldline
