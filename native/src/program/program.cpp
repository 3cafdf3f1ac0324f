#include "program/program.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/parse_json.h"

namespace foldline {
namespace {

using nlohmann::json;

constexpr int kFormat = 1;
constexpr std::size_t kMaxRank = 8;  // TensorRT's limit

// Each in the order of its enumeration.
constexpr std::array kOps = {"input", "draw", "graph", "kernel", "copy",
                             "zero",  "loop", "tap",   "output"};
constexpr std::array kDTypes = {"f32", "bf16", "i32"};
constexpr std::array kSources = {"job", "option", "derived"};
constexpr std::array kDrawKinds = {"normal", "subset", "uniform"};

void require(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

template <typename Enum, std::size_t N>
Enum choice(const json& value, const std::array<const char*, N>& names) {
  const auto found = std::find(names.begin(), names.end(), value.get<std::string>());
  if (found == names.end()) throw std::runtime_error("unknown value " + value.dump());
  return static_cast<Enum>(found - names.begin());
}

// A key that this reader would ignore could change what its writer meant.
void allow_keys(const json& object, std::initializer_list<std::string_view> keys) {
  require(object.is_object(), "expected an object");
  for (const auto& item : object.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) == keys.end()) {
      throw std::runtime_error("unknown key '" + item.key() + "'");
    }
  }
}

bool has(const json& object, const char* key) {
  return object.contains(key) && !object[key].is_null();
}

std::optional<std::int64_t> optional_natural(const json& object, const char* key) {
  return has(object, key) ? std::optional(natural(object[key])) : std::nullopt;
}

// Calls `parse` on each item of a list, and adds the item's place to any error.
template <typename Parse>
auto parse_list(const json& object, const char* key, Parse parse) {
  const auto& list = object.at(key);
  if (!list.is_array()) throw std::runtime_error(std::string(key) + " is not a list");
  std::vector<decltype(parse(list))> items;
  items.reserve(list.size());
  for (const auto& item : list) {
    try {
      items.push_back(parse(item));
    } catch (const std::exception& error) {
      throw std::runtime_error(key + ("[" + std::to_string(items.size()) + "]: ") + error.what());
    }
  }
  return items;
}

Graph parse_graph(const json& source) {
  allow_keys(source, {"name", "inputs", "outputs"});
  Graph graph{source.at("name"), source.at("inputs"), source.at("outputs")};
  std::set<std::string> names(graph.inputs.begin(), graph.inputs.end());
  names.insert(graph.outputs.begin(), graph.outputs.end());
  require(names.size() == graph.inputs.size() + graph.outputs.size(), "a tensor's name repeats");
  return graph;
}

Kernel parse_kernel(const json& source) {
  allow_keys(source, {"name", "symbol", "threads", "shared_bytes"});
  return {source.at("name"), source.at("symbol"),
          static_cast<int>(natural(source.at("threads"), 1024)),
          static_cast<int>(natural(source.at("shared_bytes"), 1 << 20))};
}

class Parser {
 public:
  Program parse(const json& source) {
    if (source.at("format") != kFormat) {
      throw std::runtime_error("it has program format " + source["format"].dump() +
                               ", and this Foldline reads format 1; upgrade Foldline");
    }
    allow_keys(source, {"format", "sizes", "buffers", "graphs", "kernels", "stages"});
    program_.sizes = parse_list(source, "sizes", [&](const json& item) { return size(item); });
    program_.buffers =
        parse_list(source, "buffers", [&](const json& item) { return buffer(item); });
    program_.graphs = parse_list(source, "graphs", parse_graph);
    program_.kernels = parse_list(source, "kernels", parse_kernel);
    program_.stages = parse_list(source, "stages", [&](const json& item) {
      allow_keys(item, {"name", "steps"});
      return Stage{item.at("name"), steps(item)};
    });
    return std::move(program_);
  }

 private:
  void declare(const std::string& name) {
    if (std::count(scope_.begin(), scope_.end(), name)) {
      throw std::runtime_error("the name '" + name + "' is already in use");
    }
    scope_.push_back(name);
  }

  Expression expression(const json& source) {
    Expression parsed(source, scope_);
    saw_index_ |= parsed.mentions_from(program_.sizes.size());
    return parsed;
  }

  Extents extents(const json& object, const char* key) {
    auto parsed = parse_list(object, key, [&](const json& item) { return expression(item); });
    require(parsed.size() <= kMaxRank, "a shape has more than 8 axes");
    return parsed;
  }

  Size size(const json& source) {
    allow_keys(source, {"name", "source", "min", "max", "default", "value"});
    Size size{source.at("name"),
              choice<Size::Source>(source.at("source"), kSources),
              optional_natural(source, "min"),
              optional_natural(source, "max"),
              optional_natural(source, "default"),
              {}};
    if (size.source == Size::Source::derived) size.value = expression(source.at("value"));
    if (size.source == Size::Source::option) {
      require(size.name == "samples" || size.name == "steps" || size.name == "recycles",
              "an option is samples, steps or recycles");
      require(size.fallback.has_value(), "an option needs a default");
    }
    declare(size.name);
    return size;
  }

  Buffer buffer(const json& source) {
    allow_keys(source, {"dtype", "shape", "weights_offset"});
    Buffer buffer{choice<DType>(source.at("dtype"), kDTypes), extents(source, "shape"),
                  optional_natural(source, "weights_offset")};
    require(buffer.weights_offset.value_or(0) % element_bytes(buffer.dtype) == 0,
            "weights_offset is misaligned");
    return buffer;
  }

  View view(const json& source) {
    allow_keys(source, {"buffer", "offset", "shape"});
    return {index(source.at("buffer"), program_.buffers), expression(source.at("offset")),
            extents(source, "shape")};
  }

  View writable(const json& source) {
    auto parsed = view(source);
    require(!program_.buffers[parsed.buffer].weights_offset, "weights are read-only");
    return parsed;
  }

  template <typename Item>
  static std::size_t index(const json& source, const std::vector<Item>& items) {
    return natural(source, static_cast<std::int64_t>(items.size()) - 1);
  }

  DType dtype(const View& view) const { return program_.buffers[view.buffer].dtype; }

  std::vector<Step> steps(const json& parent) {
    return parse_list(parent, "steps", [&](const json& item) { return step(item); });
  }

  Step step(const json& source) {
    Step step;
    step.op = choice<Op>(source.at("op"), kOps);
    saw_index_ = false;
    switch (step.op) {
      case Op::input:
        allow_keys(source, {"op", "name", "view", "shape", "fill", "optional"});
        transfer(source, step);
        break;
      case Op::draw:
        allow_keys(source,
                   {"op", "name", "view", "shape", "fill", "kind", "stream_axes", "population"});
        transfer(source, step);
        draw(source, step);
        break;
      case Op::tap:
      case Op::output:
        allow_keys(source, {"op", "name", "view", "shape"});
        transfer(source, step);
        break;
      case Op::graph:
        graph_call(source, step);
        break;
      case Op::kernel:
        kernel_call(source, step);
        break;
      case Op::copy:
        allow_keys(source, {"op", "from", "to"});
        step.views = {view(source.at("from")), writable(source.at("to"))};
        require(dtype(step.views[0]) == dtype(step.views[1]), "a copy cannot change the type");
        break;
      case Op::zero:
        allow_keys(source, {"op", "view"});
        step.views = {writable(source.at("view"))};
        break;
      case Op::loop:
        loop(source, step);
        return step;
    }
    step.uses_index = saw_index_;
    return step;
  }

  void transfer(const json& source, Step& step) {
    require(step.op == Op::tap || scope_.size() == program_.sizes.size(),
            "input, draw and output cannot stand inside a loop");
    step.name = source.at("name");
    step.views = {step.op == Op::output ? view(source.at("view")) : writable(source.at("view"))};
    step.shape = extents(source, "shape");
    require(step.shape.size() == step.views[0].shape.size(), "shape and view differ in rank");
    if (has(source, "fill")) step.fill = source["fill"];
    if (has(source, "optional")) step.optional = source["optional"];
  }

  void draw(const json& source, Step& step) {
    step.kind = choice<DrawKind>(source.at("kind"), kDrawKinds);
    step.stream_axes = natural(source.at("stream_axes"), std::min<int>(2, step.shape.size()));
    if (step.kind == DrawKind::subset) {
      require(step.stream_axes + 1 == step.shape.size(), "a subset has one axis after its streams");
      step.population = expression(source.at("population"));
    } else {
      require(dtype(step.views[0]) != DType::i32, "real numbers need a floating-point buffer");
    }
  }

  void graph_call(const json& source, Step& step) {
    allow_keys(source, {"op", "graph", "inputs", "outputs"});
    step.target = index(source.at("graph"), program_.graphs);
    const auto& graph = program_.graphs[step.target];
    step.name = graph.name;
    step.views = parse_list(source, "inputs", [&](const json& item) { return view(item); });
    auto outputs = parse_list(source, "outputs", [&](const json& item) { return writable(item); });
    require(step.views.size() == graph.inputs.size() && outputs.size() == graph.outputs.size(),
            "the graph has another number of inputs or outputs");
    std::move(outputs.begin(), outputs.end(), std::back_inserter(step.views));
    for (const auto& view : step.views) {
      for (const auto& extent : view.shape) {
        require(!extent.mentions_from(program_.sizes.size()),
                "a graph's shapes cannot depend on a loop index");
      }
    }
  }

  void kernel_call(const json& source, Step& step) {
    allow_keys(source, {"op", "kernel", "grid", "args"});
    step.target = index(source.at("kernel"), program_.kernels);
    step.name = program_.kernels[step.target].name;
    step.grid = extents(source, "grid");
    require(step.grid.size() == 3, "a grid has three axes");
    step.arguments = parse_list(source, "args", [&](const json& item) -> Argument {
      allow_keys(item, {"view", "i32", "null"});
      require(item.size() == 1, "an argument has exactly one key");
      if (item.contains("i32")) return {Argument::Kind::i32, expression(item["i32"])};
      if (item.contains("null")) return {Argument::Kind::null, {}};
      step.views.push_back(view(item["view"]));
      return {Argument::Kind::view, {}};
    });
  }

  void loop(const json& source, Step& step) {
    allow_keys(source, {"op", "index", "count", "steps"});
    step.name = source.at("index");
    step.count = expression(source.at("count"));
    step.uses_index = saw_index_;
    declare(step.name);
    step.body = steps(source);
    scope_.pop_back();
  }

  Program program_;
  Scope scope_;
  bool saw_index_ = false;  // in the step being parsed
};

}  // namespace

Program parse_program(std::string_view text) {
  try {
    return Parser().parse(parse_json(text));
  } catch (const std::exception& error) {
    throw std::runtime_error(std::string("program.json: ") + error.what());
  }
}

const char* op_name(Op op) { return kOps[static_cast<int>(op)]; }

std::string describe(const Step& step) {
  return op_name(step.op) + (step.name.empty() ? "" : " '" + step.name + "'");
}

}  // namespace foldline
