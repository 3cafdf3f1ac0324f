#include "executor/sizes.h"

#include "core/shapes.h"

namespace foldline {
namespace {

std::vector<const Step*> input_steps(const Program& program) {
  std::vector<const Step*> steps;
  for (const auto& stage : program.stages) {
    for (const auto& step : stage.steps) {
      if (step.op == Op::input) steps.push_back(&step);
    }
  }
  return steps;
}

// The first axis that is written as the size at `slot`. The others are held to it afterwards.
std::optional<std::int64_t> first_extent(const std::vector<const Step*>& steps,
                                         const Inputs& inputs, std::size_t slot) {
  for (const auto* step : steps) {
    if (!inputs.count(step->name)) continue;
    const auto& shape = inputs.at(step->name)->shape;
    if (shape.size() != step->shape.size()) {
      throw std::runtime_error(describe(*step) + " has shape " + shape_text(shape) +
                               ", and the program expects " + std::to_string(step->shape.size()) +
                               " axes");
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (step->shape[axis].is_name(slot)) return shape[axis];
    }
  }
  return std::nullopt;
}

void check_range(const Size& size, std::int64_t value) {
  const auto refuse = [&](const char* side, std::int64_t limit) {
    throw std::runtime_error(size.name + " is " + std::to_string(value) +
                             ", and this bundle takes " + side + " " + std::to_string(limit));
  };
  if (size.min && value < *size.min) refuse("at least", *size.min);
  if (size.max && value > *size.max) refuse("at most", *size.max);
}

}  // namespace

Inputs select_inputs(const Program& program, const Tensors& job, const Tensors& replay) {
  Inputs inputs;
  for (const auto* step : input_steps(program)) {
    const auto& source = replay.count(step->name) ? replay : job;
    if (source.count(step->name)) {
      inputs[step->name] = &source.at(step->name);
    } else if (!step->optional) {
      throw std::runtime_error("the job has no tensor '" + step->name + "'");
    }
  }
  return inputs;
}

Values resolve_sizes(const Program& program, const Inputs& inputs, const Choices& choices) {
  const auto steps = input_steps(program);
  auto unused = choices;
  Values values;
  for (const auto& size : program.sizes) {
    auto value = size.fallback;
    if (size.source == Size::Source::derived) {
      value = size.value.evaluate(values);
    } else if (size.source == Size::Source::option) {
      if (unused.erase(size.name)) value = choices.at(size.name);
    } else if (const auto extent = first_extent(steps, inputs, values.size())) {
      value = extent;
    }
    if (!value) throw std::runtime_error("no tensor of the job gives the size '" + size.name + "'");
    check_range(size, *value);
    values.push_back(*value);
  }
  if (!unused.empty()) {
    throw std::runtime_error("this bundle has no option '" + unused.begin()->first + "'");
  }

  for (const auto* step : steps) {
    const auto expected = evaluate(step->shape, values);
    if (inputs.count(step->name) && inputs.at(step->name)->shape != expected) {
      throw std::runtime_error(describe(*step) + " has shape " +
                               shape_text(inputs.at(step->name)->shape) + ", not " +
                               shape_text(expected));
    }
  }
  return values;
}

}  // namespace foldline
