#include "executor/plan.h"

#include <algorithm>

namespace foldline {
namespace {

bool overlap(const Binding& a, const Binding& b) {
  return std::max(a.address, b.address) < std::min(a.address + a.bytes, b.address + b.bytes);
}

// Views from `first_written` on are written.
void check_overlaps(const std::vector<Binding>& views, std::size_t first_written) {
  for (auto written = first_written; written < views.size(); ++written) {
    for (std::size_t other = 0; other < written; ++other) {
      if (overlap(views[written], views[other])) {
        throw std::runtime_error("a view that it writes overlaps another of its views");
      }
    }
  }
}

std::int64_t within(std::int64_t value, std::int64_t least, const char* what) {
  if (value < least || value > INT32_MAX) {
    throw std::runtime_error(what + (" is out of range: " + std::to_string(value)));
  }
  return value;
}

void resolve_kernel(const std::vector<Binding>& views, const Values& values, Call& call) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    call.grid[axis] = within(call.step->grid[axis].evaluate(values), 0, "its grid");
  }
  auto view = views.begin();
  for (const auto& argument : call.step->arguments) {
    std::uint64_t slot = 0;
    if (argument.kind == Argument::Kind::view) slot = view++->address;
    if (argument.kind == Argument::Kind::i32) {
      slot = static_cast<std::uint32_t>(
          within(argument.value.evaluate(values), INT32_MIN, "an i32 argument"));
    }
    call.arguments.push_back(slot);
  }
}

}  // namespace

bool may_run(const Step& loop, const Values& sizes) {
  return loop.uses_index || loop.count.evaluate(sizes) > 0;
}

Plan::Plan(const Program& program, const ArenaPlanner& planner, const Values& sizes,
           std::int64_t weights_bytes)
    : program_(program) {
  for (const auto& buffer : program.buffers) {
    const auto bytes = TensorType{buffer.dtype, evaluate(buffer.shape, sizes)}.bytes();
    if (buffer.weights_offset && checked_sum(*buffer.weights_offset, bytes) > weights_bytes) {
      throw std::runtime_error("buffer " + std::to_string(buffer_bytes_.size()) +
                               " ends past the bundle's weights");
    }
    buffer_bytes_.push_back(bytes);
  }
  layout_ = planner.plan(buffer_bytes_);
  needs_.arena_bytes = layout_.bytes;
  needs_.graphs.resize(program.graphs.size());
  for (const auto& stage : program.stages) survey(stage.steps, sizes);
}

void Plan::survey(const std::vector<Step>& steps, const Values& sizes) {
  for (const auto& step : steps) {
    at_step(step, [&] {
      if (step.op == Op::loop && may_run(step, sizes)) survey(step.body, sizes);
      if (step.op == Op::graph) survey_graph(step, sizes);
      if (step.op == Op::input || step.op == Op::draw || step.op == Op::output) {
        needs_.staging_bytes =
            checked_sum(needs_.staging_bytes, aligned(type(step.views[0], sizes).bytes()));
      }
    });
  }
}

void Plan::survey_graph(const Step& step, const Values& sizes) {
  std::vector<TensorType> types;
  auto end = layout_.bytes;  // aligned copies of misaligned views follow the buffers
  for (const auto& view : step.views) {
    types.push_back(type(view, sizes));
    const auto& buffer = program_.buffers[view.buffer];
    const auto start = [&] {
      return checked_sum(buffer.weights_offset.value_or(0),
                         checked_product(view.offset.evaluate(sizes), element_bytes(buffer.dtype)));
    };
    if (view.offset.mentions_from(sizes.size()) || start() % kAlignment != 0) {
      end = checked_sum(end, aligned(types.back().bytes()));
    }
  }
  needs_.arena_bytes = std::max(needs_.arena_bytes, end);

  auto& known = needs_.graphs[step.target];
  if (!known.empty() && !(known == types)) {
    throw std::runtime_error("its calls differ in shape or type");
  }
  known = std::move(types);
}

TensorType Plan::type(const View& view, const Values& values) const {
  return {program_.buffers[view.buffer].dtype, evaluate(view.shape, values)};
}

Binding Plan::bind(const View& view, const Values& values) const {
  const auto& buffer = program_.buffers[view.buffer];
  const auto bytes = type(view, values).bytes();
  const auto start = checked_product(view.offset.evaluate(values), element_bytes(buffer.dtype));
  if (start < 0 || checked_sum(start, bytes) > buffer_bytes_[view.buffer]) {
    throw std::runtime_error("a view of " + std::to_string(bytes) + " bytes from byte " +
                             std::to_string(start) + " leaves buffer " +
                             std::to_string(view.buffer) + ", which has " +
                             std::to_string(buffer_bytes_[view.buffer]));
  }
  const auto base = buffer.weights_offset ? memory_.weights + *buffer.weights_offset
                                          : memory_.arena + layout_.offsets[view.buffer];
  return {base + start, bytes};
}

Call Plan::resolve(const Step& step, const Values& values) const {
  std::vector<Binding> views;
  views.reserve(step.views.size());
  for (const auto& view : step.views) views.push_back(bind(view, values));

  Call call{&step, {}, 0, {}, {}, {}};
  if (step.op == Op::graph) {
    resolve_graph(views, call);
  } else if (step.op == Op::kernel) {
    resolve_kernel(views, values, call);
  } else {
    if (views.front().bytes != views.back().bytes)
      throw std::runtime_error("its views differ in size");
    check_overlaps(views, 1);
    for (const auto& view : views) call.arguments.push_back(view.address);
    call.bytes = views[0].bytes;
  }
  return call;
}

void Plan::resolve_graph(const std::vector<Binding>& views, Call& call) const {
  const auto input_count = program_.graphs[call.step->target].inputs.size();
  check_overlaps(views, input_count);
  Address spare = memory_.arena + layout_.bytes;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto [address, bytes] = views[i];
    if (address % kAlignment == 0) {
      call.arguments.push_back(address);
      continue;
    }
    if (i < input_count) {
      call.before.push_back({spare, address, bytes});
    } else {
      call.after.push_back({address, spare, bytes});
    }
    call.arguments.push_back(spare);
    spare += aligned(bytes);
  }
}

}  // namespace foldline
