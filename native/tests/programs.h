#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "program/program.h"

// Shorthand for writing programs.
namespace foldline::testing {

using doctest::Contains;
using nlohmann::json;

inline json view(int buffer, json length = "n", json offset = 0) {
  return {{"buffer", buffer}, {"offset", offset}, {"shape", json::array({length})}};
}

inline json transfer(const char* op, const char* name, json view) {
  return {{"op", op}, {"name", name}, {"view", view}, {"shape", view["shape"]}};
}

inline json graph(json in, json out, int index = 0) {
  return {{"op", "graph"},
          {"graph", index},
          {"inputs", json::array({in})},
          {"outputs", json::array({out})}};
}

inline json copy(json from, json to) { return {{"op", "copy"}, {"from", from}, {"to", to}}; }

inline json zero(json view) { return {{"op", "zero"}, {"view", view}}; }

inline json loop(const char* index, json count, std::vector<json> steps) {
  return {{"op", "loop"}, {"index", index}, {"count", count}, {"steps", steps}};
}

// Buffers 0 to 2 hold n floats, buffer 3 holds steps * n, and buffer 4 is a weight of 4. The input
// "x" is loaded into buffer 0 before `steps`.
inline json program_of(std::vector<json> steps) {
  auto program = json::parse(R"({
    "format": 1,
    "sizes": [{"name": "n", "source": "job", "min": 1, "max": 1000},
              {"name": "steps", "source": "option", "default": 4, "max": 10}],
    "buffers": [{"dtype": "f32", "shape": ["n"]}, {"dtype": "f32", "shape": ["n"]},
                {"dtype": "f32", "shape": ["n"]}, {"dtype": "f32", "shape": ["steps", "n"]},
                {"dtype": "f32", "shape": [4], "weights_offset": 0}],
    "graphs": [{"name": "first", "inputs": ["a"], "outputs": ["b"]},
               {"name": "second", "inputs": ["a"], "outputs": ["b"]}],
    "kernels": [{"name": "scale", "symbol": "scale", "threads": 128, "shared_bytes": 0}],
    "stages": [{"name": "main"}]})");
  steps.insert(steps.begin(), transfer("input", "x", view(0)));
  program["stages"][0]["steps"] = steps;
  return program;
}

}  // namespace foldline::testing
