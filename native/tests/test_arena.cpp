#include <random>

#include "executor/arena.h"
#include "programs.h"

namespace foldline::testing {
namespace {

ArenaLayout layout_of(std::vector<json> steps) {
  return ArenaPlanner(parse_program(program_of(steps).dump())).plan({100, 100, 100, 100, 16});
}

TEST_CASE("a buffer takes the place of one that has died, and weights take none") {
  const auto layout =
      layout_of({copy(view(0), view(1)), copy(view(1), view(2)), copy(view(4), view(2))});
  CHECK(layout.offsets[2] == layout.offsets[0]);
  CHECK(layout.bytes == 512);
}

TEST_CASE("a buffer that enters or leaves a loop lives through all of it") {
  const auto entering = layout_of({loop("t", 2, {copy(view(0), view(1)), zero(view(2))})});
  CHECK(entering.offsets[2] != entering.offsets[0]);
  CHECK(entering.offsets[2] == entering.offsets[1]);

  const auto leaving =
      layout_of({loop("t", 2, {zero(view(1)), loop("u", 2, {zero(view(2))})}), zero(view(2))});
  CHECK(leaving.offsets[2] != leaving.offsets[1]);
}

TEST_CASE("in a large random program, live buffers never overlap and little room is wasted") {
  constexpr std::size_t kBuffers = 3000;
  std::mt19937 random(1);
  Program program;
  program.buffers.resize(kBuffers);
  auto& steps = program.stages.emplace_back().steps;
  steps.resize(kBuffers);
  std::vector<std::int64_t> bytes, live_bytes(kBuffers);
  std::vector<std::size_t> last;
  for (std::size_t i = 0; i < kBuffers; ++i) {
    bytes.push_back(random() % (1 << (8 + random() % 16)));
    last.push_back(std::min<std::size_t>(i + random() % (i % 50 ? 10 : kBuffers), kBuffers - 1));
    for (const auto step : {i, last[i]}) steps[step].views.push_back({i, {}, {}});
    for (auto step = i; step <= last[i]; ++step) live_bytes[step] += aligned(bytes[i]);
  }

  const auto layout = ArenaPlanner(program).plan(bytes);
  const auto& at = layout.offsets;
  int faults = 0;
  for (std::size_t a = 0; a < kBuffers; ++a) {
    faults += at[a] % 256 != 0 || at[a] + bytes[a] > layout.bytes;
    for (auto b = a + 1; b <= last[a]; ++b) {
      faults += std::max(at[a], at[b]) < std::min(at[a] + bytes[a], at[b] + bytes[b]);
    }
  }
  CHECK(faults == 0);
  CHECK(layout.bytes < 1.1 * *std::max_element(live_bytes.begin(), live_bytes.end()));
}

}  // namespace
}  // namespace foldline::testing
