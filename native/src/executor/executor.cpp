#include "executor/executor.h"

#include <set>
#include <utility>

#include "executor/draws.h"
#include "executor/padding.h"

namespace foldline {
namespace {

// One job's way through a schedule. Unless it replays taps, it waits for the device only at the
// end, so the host makes a later stage's draws while the device works on an earlier one.
class Run {
 public:
  Run(Backend& backend, const Plan& plan, const Values& sizes, const Inputs& inputs,
      const Tensors& replay, const RunSettings& settings)
      : backend_(backend),
        plan_(plan),
        inputs_(inputs),
        replay_(replay),
        settings_(settings),
        draws_(settings.seed, inputs),
        values_(sizes),
        size_count_(sizes.size()),
        staging_(plan.staging()) {}

  // After a failure, the device may still be using this run's host memory.
  ~Run() {
    try {
      backend_.finish();
    } catch (const std::exception&) {  // the first failure is the one to report
    }
  }

  void run_stage(const std::string& name, std::vector<Node>& nodes) {
    stage_ = &name;
    const auto start = backend_.mark();
    run_nodes(nodes);
    intervals_.push_back({&name, nullptr, start, backend_.mark()});
  }

  RunResult finish() {
    backend_.finish();
    for (const auto& [name, tensor] : replay_) {
      if (!replayed_.count(name)) {
        throw std::runtime_error("no step used the replayed tensor '" + name + "'");
      }
    }
    for (const auto& [step, host] : downloads_) {
      result_.outputs[step->name] = at_step(*step, [&, step = step, host = host] {
        return crop(host, plan_.type(step->views[0], values_), evaluate(step->shape, values_));
      });
    }
    for (const auto& [stage, step, start, end] : intervals_) {
      const double seconds = backend_.seconds_between(start, end);
      if (step) {
        auto& cost = result_.profile[{*stage, step->op, step->name}];
        cost = {cost.calls + 1, cost.seconds + seconds};
      } else {
        result_.stage_seconds[*stage] += seconds;
      }
    }
    result_.peak_bytes = backend_.peak_bytes();
    return std::move(result_);
  }

 private:
  struct Interval {
    const std::string* stage;
    const Step* step;  // null for the whole stage
    std::size_t start, end;
  };

  void run_nodes(std::vector<Node>& nodes) {
    for (auto& node : nodes) {
      if (node.step && node.step->op == Op::loop) {
        run_loop(*node.step, node.body);
      } else if (node.step) {
        timed(*node.step, [&] { run_step(*node.step); });
      } else if (settings_.profile) {
        for (const auto& call : node.segment.calls()) {
          timed(*call.step, [&] { enqueue(backend_, call); });
        }
      } else {
        node.segment.run(backend_);
      }
    }
  }

  void run_loop(const Step& loop, std::vector<Node>& body) {
    const auto count = loop.count.evaluate(values_);
    for (values_.push_back(0); values_.back() < count; ++values_.back()) run_nodes(body);
    values_.pop_back();
  }

  template <typename Work>
  void timed(const Step& step, Work work) {
    if (!settings_.profile) return work();
    const auto start = backend_.mark();
    work();
    intervals_.push_back({stage_, &step, start, backend_.mark()});
  }

  void run_step(const Step& step) {
    switch (step.op) {
      case Op::input:
        return at_step(step, [&] { load_input(step); });
      case Op::draw:
        return at_step(step, [&] { load_draw(step); });
      case Op::tap:
        return at_step(step, [&] { exchange(step); });
      case Op::output:
        return at_step(step, [&] { download(step); });
      default:
        return enqueue(backend_, at_step(step, [&] { return plan_.resolve(step, values_); }));
    }
  }

  // Null if the replay has no such tensor.
  const Tensor* take_replayed(const std::string& name, const Step& step) {
    const auto found = replay_.find(name);
    if (found == replay_.end()) return nullptr;
    if (const auto shape = evaluate(step.shape, values_); found->second.shape != shape) {
      throw std::runtime_error("the replayed tensor '" + name + "' has shape " +
                               shape_text(found->second.shape) + ", not " + shape_text(shape));
    }
    replayed_.insert(name);
    return &found->second;
  }

  std::byte* take_staging(std::int64_t bytes) {
    return std::exchange(staging_, staging_ + aligned(bytes));
  }

  void load(const Step& step, const Tensor* tensor) {
    const auto [address, bytes] = plan_.bind(step.views[0], values_);
    auto* host = take_staging(bytes);
    pad(tensor, step.fill, plan_.type(step.views[0], values_), host);
    if (bytes > 0) backend_.upload(address, host, bytes);
  }

  void load_input(const Step& step) {
    replayed_.insert(step.name);  // select_inputs preferred the replay's
    load(step, inputs_.count(step.name) ? inputs_.at(step.name) : nullptr);
  }

  void load_draw(const Step& step) {
    if (const auto* tensor = take_replayed(step.name, step)) return load(step, tensor);
    const auto shape = evaluate(step.shape, values_);
    const auto drawn =
        step.kind == DrawKind::normal ? draws_.normal(step.name, shape, step.stream_axes)
        : step.kind == DrawKind::uniform
            ? draws_.uniform(step.name, shape, step.stream_axes)
            : draws_.subset(step.name, shape, step.population.evaluate(values_));
    load(step, &drawn);
  }

  void download(const Step& step) {
    const auto [address, bytes] = plan_.bind(step.views[0], values_);
    auto* host = take_staging(bytes);
    if (bytes > 0) backend_.download(host, address, bytes);
    downloads_.emplace_back(&step, host);
  }

  // At a tap, trades the program's value for the replayed one.
  void exchange(const Step& step) {
    auto name = step.name;
    for (auto i = size_count_; i < values_.size(); ++i) name += "/" + std::to_string(values_[i]);
    const auto* tensor = take_replayed(name, step);
    if (!tensor) return;

    const auto [address, bytes] = plan_.bind(step.views[0], values_);
    const auto type = plan_.type(step.views[0], values_);
    tap_bytes_.resize(bytes);
    if (bytes > 0) backend_.download(tap_bytes_.data(), address, bytes);
    backend_.finish();
    result_.taps[name] = crop(tap_bytes_.data(), type, tensor->shape);
    pad(tensor, 0, type, tap_bytes_.data());
    if (bytes > 0) backend_.upload(address, tap_bytes_.data(), bytes);
    backend_.finish();
  }

  Backend& backend_;
  const Plan& plan_;
  const Inputs& inputs_;
  const Tensors& replay_;
  const RunSettings& settings_;
  const Draws draws_;

  Values values_;  // the sizes, then the running loops' indices
  const std::size_t size_count_;
  const std::string* stage_ = nullptr;
  std::byte* staging_;  // its unused part
  std::vector<std::byte> tap_bytes_;
  std::vector<std::pair<const Step*, const std::byte*>> downloads_;
  std::vector<Interval> intervals_;
  std::set<std::string> replayed_;
  RunResult result_;
};

}  // namespace

Executor::Executor(const Program& program, Backend& backend, std::int64_t weights_bytes)
    : program_(program), backend_(backend), weights_bytes_(weights_bytes), planner_(program) {}

RunResult Executor::run(const Tensors& job, const Tensors& replay, const RunSettings& settings) {
  const auto inputs = select_inputs(program_, job, replay);
  const auto sizes = resolve_sizes(program_, inputs, settings.choices);
  backend_.begin();
  prepare(sizes, !replay.empty());

  Run run(backend_, prepared_->plan, sizes, inputs, replay, settings);
  for (std::size_t i = 0; i < program_.stages.size(); ++i) {
    run.run_stage(program_.stages[i].name, prepared_->stages[i]);
  }
  auto result = run.finish();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto& size = program_.sizes[i];
    if (size.source != Size::Source::derived) result.sizes[size.name] = sizes[i];
  }
  return result;
}

void Executor::prepare(const Values& sizes, bool keep_taps) {
  if (prepared_ && prepared_->sizes == sizes && prepared_->keeps_taps == keep_taps) return;
  prepared_.reset();
  Plan plan(program_, planner_, sizes, weights_bytes_);
  plan.place(backend_.prepare(plan.needs()));
  std::vector<std::vector<Node>> stages;
  for (const auto& stage : program_.stages) {
    stages.push_back(schedule(stage.steps, plan, sizes, keep_taps));
  }
  prepared_.emplace(Prepared{sizes, keep_taps, std::move(plan), std::move(stages)});
}

}  // namespace foldline
