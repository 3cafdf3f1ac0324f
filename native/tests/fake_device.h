#pragma once

#include <cstring>
#include <set>
#include <utility>

#include "backends/backend.h"

namespace foldline::testing {

// Behaves like a GPU: work waits in a queue until finish(), and can be captured. Every graph adds
// one to its input. `log` gets a letter for each request:
//   P prepare, U upload, D download, c copy, z zero, g graph, k kernel, F finish,
//   [...] a capture, R a replay.
class FakeDevice final : public Backend {
 public:
  std::string log;
  std::set<std::size_t> uncapturable;
  bool captures_fail = false;
  std::int64_t memory_limit = 1 << 16;

  Grid last_grid{};
  std::vector<std::uint64_t> last_arguments;

  std::string device() const override { return "fake"; }
  void begin() override { log.clear(); }

  Memory prepare(const Needs& needs) override {
    log += 'P';
    ++generation_;
    if (needs.arena_bytes > memory_limit) throw std::runtime_error("out of memory");
    needs_ = needs;
    // Exact sizes, so that a sanitiser sees any overrun. All ones is NaN.
    arena_.assign((needs.arena_bytes + 255) / 256, {});
    std::memset(arena_.data(), 0xff, needs.arena_bytes);
    staging_.resize(needs.staging_bytes);
    return {reinterpret_cast<Address>(&weights_), reinterpret_cast<Address>(arena_.data()),
            staging_.data()};
  }

  void upload(Address to, const std::byte* from, std::int64_t bytes) override {
    enqueue('U', [=] { std::memcpy(floats(to), from, bytes); });
  }
  void download(std::byte* to, Address from, std::int64_t bytes) override {
    enqueue('D', [=] { std::memcpy(to, floats(from), bytes); });
  }
  void copy(Address to, Address from, std::int64_t bytes) override {
    enqueue('c', [=] { std::memcpy(floats(to), floats(from), bytes); });
  }
  void zero(Address to, std::int64_t bytes) override {
    enqueue('z', [=] { std::memset(floats(to), 0, bytes); });
  }

  void run_graph(std::size_t graph, const std::vector<Address>& tensors) override {
    for (const auto address : tensors) {
      if (address % 256 != 0) throw std::runtime_error("misaligned tensor");
    }
    enqueue('g', [tensors, count = element_count(needs_.graphs[graph][0].shape)] {
      for (std::int64_t i = 0; i < count; ++i) floats(tensors[1])[i] = floats(tensors[0])[i] + 1;
    });
  }

  void launch(std::size_t, Grid grid, const std::vector<std::uint64_t>& arguments) override {
    last_grid = grid;
    last_arguments = arguments;
    enqueue('k', [] {});
  }

  void finish() override {
    if (!queue_.empty()) log += 'F';
    for (const auto& work : std::exchange(queue_, {})) work();
  }

  // Time is the number of things queued.
  std::size_t mark() override { return queue_.size(); }
  double seconds_between(std::size_t first, std::size_t second) override {
    return static_cast<double>(second) - static_cast<double>(first);
  }

  bool can_capture() const override { return true; }
  bool can_capture_graph(std::size_t graph) const override { return !uncapturable.count(graph); }

  Recording capture(const std::function<void()>& enqueue) override {
    if (captures_fail) throw std::runtime_error("the test's device refuses to capture");
    auto waiting = std::exchange(queue_, {});
    log += '[';
    enqueue();
    log += ']';
    return [this, recorded = std::exchange(queue_, waiting), generation = generation_] {
      if (generation != generation_) throw std::runtime_error("stale recording");
      log += 'R';
      queue_.insert(queue_.end(), recorded.begin(), recorded.end());
    };
  }

  std::int64_t peak_bytes() override { return needs_.arena_bytes; }

 private:
  struct alignas(256) Line {
    float values[64];
  };

  static float* floats(Address address) { return reinterpret_cast<float*>(address); }

  void enqueue(char letter, std::function<void()> work) {
    log += letter;
    queue_.push_back(std::move(work));
  }

  Needs needs_;
  int generation_ = 0;
  Line weights_{{10, 20, 30, 40}};
  std::vector<Line> arena_;
  std::vector<std::byte> staging_;
  std::vector<std::function<void()>> queue_;
};

}  // namespace foldline::testing
