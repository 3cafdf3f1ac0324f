#include "executor/executor.h"
#include "fake_device.h"
#include "programs.h"

namespace foldline::testing {
namespace {

using Floats = std::vector<float>;

Tensor row(const Floats& values) { return {{static_cast<std::int64_t>(values.size())}, values}; }

struct Rig {
  explicit Rig(std::vector<json> steps) : program(parse_program(program_of(steps).dump())) {}

  RunResult run(const Floats& x, const Tensors& replay = {}) {
    return executor.run({{"x", row(x)}}, replay, settings);
  }
  Floats y(const Floats& x) { return run(x).outputs.at("y").floats(); }

  Program program;
  FakeDevice device;
  RunSettings settings;
  Executor executor{program, device, 16};
};

const json kOutput = transfer("output", "y", view(0));
const json kRow = view(3, "n", json::array({"*", "t", "n"}));

// Adds two to x at each step.
std::vector<json> counting_loop() {
  return {loop("t", "steps",
               {graph(view(0), view(1)), transfer("tap", "middle", view(1)),
                graph(view(1), view(0), 1)}),
          kOutput};
}

TEST_CASE("a loop's body runs directly, is captured, and is replayed, with one wait at the end") {
  Rig rig(counting_loop());
  CHECK(rig.y({1, 2}) == Floats{9, 10});
  CHECK(rig.device.log == "PUgg[gg]RRRDF");

  SUBCASE("a job of the same size only replays") {
    CHECK(rig.y({3, 4}) == Floats{11, 12});
    CHECK(rig.device.log == "URRRRDF");
  }
  SUBCASE("another size starts afresh") {
    CHECK(rig.y({1, 2, 3}) == Floats{9, 10, 11});
    CHECK(rig.device.log == "PUgg[gg]RRRDF");
  }
  SUBCASE("so does another number of steps") {
    rig.settings.choices["steps"] = 0;
    CHECK(rig.y({1, 2}) == Floats{1, 2});
    CHECK(rig.device.log == "PUDF");
  }
  SUBCASE("running out of memory fails one job, and leaves no stale recording") {
    rig.device.memory_limit = 1024;
    CHECK_THROWS_WITH(rig.y(Floats(1000)), "out of memory");
    CHECK(rig.y({1, 2}) == Floats{9, 10});
  }
}

TEST_CASE("steps outside loops are captured by the second job of their size") {
  Rig rig({graph(view(0), view(1)), copy(view(1), view(0)), kOutput});
  for (const char* expected : {"PUgcDF", "U[gc]RDF", "URDF"}) {
    CHECK(rig.y({5}) == Floats{6});
    CHECK(rig.device.log == expected);
  }
}

TEST_CASE("steps that mention an index stay outside the recordings") {
  Rig rig(
      {loop("t", "steps", {graph(view(0), view(1)), copy(view(1), kRow), copy(view(1), view(0))}),
       transfer("output", "y", view(3, json::array({"*", "steps", "n"})))});
  CHECK(rig.y({0, 10}) == Floats{1, 11, 2, 12, 3, 13, 4, 14});
  CHECK(rig.device.log == "PUgcc[g]Rc[c]RRcRRcRDF");
}

TEST_CASE("an inner loop's count may depend on the outer index") {
  Rig rig({loop("t", "steps", {loop("u", "t", {graph(view(0), view(1)), copy(view(1), view(0))})}),
           kOutput});
  CHECK(rig.y({0}) == Floats{0 + 1 + 2 + 3});
}

TEST_CASE("what cannot be captured runs directly") {
  Rig rig(counting_loop());
  SUBCASE("one graph") {
    rig.device.uncapturable = {1};
    CHECK(rig.y({0}) == Floats{8});
    CHECK(rig.device.log == "PUgg[g]RgRgRgDF");
  }
  SUBCASE("a whole segment") {
    rig.device.captures_fail = true;
    CHECK(rig.y({0}) == Floats{8});
    CHECK(rig.device.log == "PUggggggggDF");
  }
}

TEST_CASE("a profile times every step and captures nothing") {
  Rig rig(counting_loop());
  rig.settings.profile = true;
  const auto result = rig.run({0});
  CHECK(rig.device.log == "PUggggggggDF");
  const auto cost = result.profile.at({"main", Op::graph, "second"});
  CHECK(cost.calls == 4);
  CHECK(cost.seconds == 4);
  CHECK(result.stage_seconds.at("main") == 10);
}

TEST_CASE("a replayed tap is traced and replaced between recordings") {
  Rig rig(counting_loop());
  rig.y({0});
  const auto result = rig.run({0}, {{"middle/2", row({100})}});
  CHECK(result.taps.size() == 1);
  CHECK(result.taps.at("middle/2").floats() == Floats{5});
  CHECK(result.outputs.at("y").floats() == Floats{103});
  CHECK(rig.y({0}) == Floats{8});
}

TEST_CASE("a graph gets aligned copies of misaligned views") {
  Rig rig({loop("t", "steps", {graph(view(4, 1, "t"), view(3, 1, "t"))}),
           transfer("output", "y", view(3, "steps"))});
  CHECK(rig.y({0}) == Floats{11, 21, 31, 41});
  CHECK(rig.device.log == "PUgcgccgccgcDF");
}

TEST_CASE("a kernel gets its grid and arguments in order") {
  auto launch = json::parse(R"({"op": "kernel", "kernel": 0, "grid": [["ceil_div", "n", 2], 5, 1],
                                "args": [{"i32": ["*", -1, "n"]}, {}, {"null": true}, {}]})");
  launch["args"][1]["view"] = view(0);
  launch["args"][3]["view"] = view(0, 1, 2);
  Rig rig(std::vector<json>{launch});
  rig.run({0, 0, 0});
  const auto& arguments = rig.device.last_arguments;
  CHECK(rig.device.last_grid == Grid{2, 5, 1});
  CHECK(arguments == std::vector<std::uint64_t>{0xfffffffd, arguments[1], 0, arguments[1] + 8});
  CHECK(*reinterpret_cast<const float*>(arguments[1]) == 0);

  launch["grid"][1] = 0;
  Rig empty(std::vector<json>{launch});
  empty.run({0, 0, 0});
  CHECK(empty.device.log == "PUF");
}

TEST_CASE("a step that would corrupt memory fails the job before any work") {
  const std::vector<std::pair<std::vector<json>, const char*>> cases = {
      {{zero(view(1, "n", 1))}, "leaves buffer 1"},
      {{zero(view(1, 1, -1))}, "leaves buffer 1"},
      {{zero(view(1, -1))}, "negative"},
      {{zero(view(1, json::array({"*", "n", INT64_MAX})))}, "overflows"},
      {{copy(view(0), view(1, 1))}, "differ in size"},
      {{copy(view(0, 2), view(0, 2, 1))}, "overlaps"},
      {{graph(view(0), view(0))}, "graph 'first': a view that it writes overlaps"},
      {{graph(view(0), view(1)), graph(view(0, 1), view(1, 1))}, "calls differ in shape"}};
  for (const auto& [steps, reason] : cases) {
    Rig rig(steps);
    CHECK_THROWS_WITH(rig.run({1, 2, 3}), Contains(reason));
    CHECK(rig.device.log.find('U') == std::string::npos);
  }
}

TEST_CASE("a view that moves with a loop is checked at each step") {
  Rig rig(std::vector<json>{loop("t", 5, {zero(kRow)})});
  CHECK_THROWS_WITH(rig.run({1}), Contains("leaves buffer 3"));
  CHECK(rig.device.log == "PUzzzzF");
}

TEST_CASE("a weight must lie in the bundle's section") {
  Rig rig({});
  Executor executor(rig.program, rig.device, 15);
  CHECK_THROWS_WITH(executor.run({{"x", row({1})}}, {}, {}), Contains("past the bundle's weights"));
}

}  // namespace
}  // namespace foldline::testing
