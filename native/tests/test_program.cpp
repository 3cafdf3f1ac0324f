#include "executor/sizes.h"
#include "programs.h"

namespace foldline::testing {
namespace {

TEST_CASE("expressions") {
  const auto value = [](const char* text) {
    return Expression(json::parse(text), {"a", "b"}).evaluate({7, 2});
  };
  CHECK(value(R"(["+", "a", ["*", -1, "b", 2], 1])") == 4);
  CHECK(value(R"(["min", "a", ["max", "b", 3]])") == 3);
  CHECK(value(R"(["ceil_div", "a", "b"])") == 4);
  CHECK(value(R"(["ceil_div", -7, "b"])") == -3);
  CHECK_THROWS_WITH(value(R"(["ceil_div", "a", 0])"), "ceil_div by 0");
  CHECK_THROWS_WITH(value(R"(["+", 9223372036854775807, 1])"), Contains("overflows"));
  for (const char* bad :
       {"1.5", "\"c\"", "[]", "[\"+\"]", "[\"-\", 1, 2]", "9223372036854775808"}) {
    CHECK_THROWS(value(bad));
  }
}

TEST_CASE("an invalid program is refused, with the place") {
  const auto valid = program_of({loop("t", "steps", {graph(view(0), view(1))})});
  const std::string call = "/stages/0/steps/1/steps/0";
  const std::vector<std::tuple<std::string, json, const char*>> edits = {
      {"/format", 2, "program format 2"},
      {"/sizes/1/name", "speed", "sizes[1]: an option is"},
      {"/buffers/0/dtype", "f16", "buffers[0]: unknown value \"f16\""},
      {"/buffers/0/shape/0", "t", "unknown name \"t\""},
      {"/buffers/4/weights_offset", 2, "misaligned"},
      {"/graphs/0/outputs/0", "a", "name repeats"},
      {"/kernels/0/threads", -1, "kernels[0]"},
      {"/stages/0/steps/0/shape", {"n", 1}, "differ in rank"},
      {"/stages/0/steps/1/index", "n", "'n' is already in use"},
      {call + "/graph", 2, "stages[0]: steps[1]: steps[0]: expected an integer from 0 to 1"},
      {call + "/stride", 2, "unknown key 'stride'"},
      {call + "/inputs", json::array(), "another number of inputs"},
      {call + "/inputs/0/buffer", 5, "inputs[0]"},
      {call + "/inputs/0/shape/0", "t", "cannot depend on a loop index"},
      {call + "/outputs/0/buffer", 4, "read-only"},
      {call, transfer("output", "y", view(0)), "inside a loop"}};
  parse_program(valid.dump());
  for (const auto& [place, value, reason] : edits) {
    auto program = valid;
    program[json::json_pointer(place)] = value;
    CHECK_THROWS_WITH(parse_program(program.dump()), Contains(reason));
  }
  CHECK_THROWS_WITH(parse_program(std::string(100000, '[')), Contains("nested"));
}

TEST_CASE("sizes come from inputs, options and defaults") {
  auto extra = transfer("input", "extra", view(1, "m"));
  extra["optional"] = true;
  auto source = program_of({transfer("input", "twin", view(2)), extra});
  source["sizes"].push_back({{"name", "m"}, {"source", "job"}, {"default", 1}});
  source["sizes"].push_back({{"name", "sum"}, {"source", "derived"}, {"value", {"+", "n", "m"}}});
  const auto program = parse_program(source.dump());
  const auto sizes = [&](std::map<std::string, Shape> shapes, const Choices& choices = {}) {
    Tensors job;
    for (const auto& [name, shape] : shapes) job[name].shape = shape;
    return resolve_sizes(program, select_inputs(program, job, {}), choices);
  };

  CHECK(sizes({{"x", {3}}, {"twin", {3}}}) == Values{3, 4, 1, 4});
  CHECK(sizes({{"x", {3}}, {"twin", {3}}, {"extra", {5}}}, {{"steps", 9}}) == Values{3, 9, 5, 8});
  CHECK_THROWS_WITH(sizes({{"x", {3}}}), "the job has no tensor 'twin'");
  CHECK_THROWS_WITH(sizes({{"x", {3}}, {"twin", {2}}}), "input 'twin' has shape [2], not [3]");
  CHECK_THROWS_WITH(sizes({{"x", {}}, {"twin", {2}}}), Contains("expects 1 axes"));
  CHECK_THROWS_WITH(sizes({{"x", {0}}, {"twin", {0}}}), Contains("at least 1"));
  CHECK_THROWS_WITH(sizes({{"x", {3}}, {"twin", {3}}}, {{"steps", 11}}), Contains("at most 10"));
  CHECK_THROWS_WITH(sizes({{"x", {3}}, {"twin", {3}}}, {{"samples", 1}}), Contains("no option"));
}

}  // namespace
}  // namespace foldline::testing
