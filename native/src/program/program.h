#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "program/expression.h"

// A parsed program. docs/program.md gives the meaning of each field.
namespace foldline {

enum class DType { f32, bf16, i32 };

constexpr std::int64_t element_bytes(DType type) { return type == DType::bf16 ? 2 : 4; }

struct Size {
  enum class Source { job, option, derived };

  std::string name;
  Source source;
  std::optional<std::int64_t> min, max, fallback;
  Expression value;
};

struct Buffer {
  DType dtype;
  Extents shape;
  std::optional<std::int64_t> weights_offset;
};

struct View {
  std::size_t buffer;
  Expression offset;
  Extents shape;
};

struct Graph {
  std::string name;
  std::vector<std::string> inputs, outputs;
};

struct Kernel {
  std::string name, symbol;
  int threads, shared_bytes;
};

struct Argument {
  enum class Kind { view, i32, null };

  Kind kind;
  Expression value;  // of an i32; views take the step's views in turn
};

enum class Op { input, draw, graph, kernel, copy, zero, loop, tap, output };
enum class DrawKind { normal, subset, uniform };

struct Step {
  Op op;
  std::string name;         // of the tensor, graph, kernel or loop index
  std::vector<View> views;  // a graph's inputs then outputs; a copy's source then destination
  std::size_t target = 0;   // index of the graph or kernel
  bool uses_index = false;  // mentions a loop index

  // input, draw, tap and output
  Extents shape;
  double fill = 0;
  bool optional = false;

  // draw
  DrawKind kind = DrawKind::normal;
  std::size_t stream_axes = 0;
  Expression population;

  // kernel
  Extents grid;
  std::vector<Argument> arguments;

  // loop
  Expression count;
  std::vector<Step> body;
};

struct Stage {
  std::string name;
  std::vector<Step> steps;
};

struct Program {
  std::vector<Size> sizes;
  std::vector<Buffer> buffers;
  std::vector<Graph> graphs;
  std::vector<Kernel> kernels;
  std::vector<Stage> stages;
};

// Checks all that does not depend on a job's sizes. Throws std::runtime_error, naming the place.
Program parse_program(std::string_view text);

const char* op_name(Op op);

// Such as "graph 'denoiser'", for messages.
std::string describe(const Step& step);

}  // namespace foldline
