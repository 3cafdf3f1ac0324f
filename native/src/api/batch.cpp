#include "api/batch.h"

#include <chrono>

#include "core/process.h"
#include "core/safetensors.h"
#include "inputs/read_jobs.h"
#include "results/measures.h"
#include "results/write_results.h"

namespace foldline {
namespace {

using nlohmann::json;
using std::filesystem::path;

// Rewriting the tables after every job would take quadratic time in a large batch.
constexpr double kSecondsBetweenSaves = 10;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

path tensor_file(const char* folder, const Job& job) {
  return path(folder) / (job.name + ".safetensors");
}

class Batch {
 public:
  Batch(Model& model, const path& out, const foldline_options& options)
      : model_(model), out_(out), options_(options), provenance_(model.provenance) {
    settings_.seed = options.seed;
    settings_.profile = !profile_file_.empty();
    provenance_["seed"] = options.seed;
    for (const auto& size : model.program.sizes) {
      if (size.source == Size::Source::option) provenance_[size.name] = *size.fallback;
    }
    choose("samples", options.samples);
    choose("steps", options.steps);
    choose("recycles", options.recycles);
  }

  void fold(const Job& job) {
    const Stopwatch watch;
    try {
      Tensors replay;
      if (options_.trace) std::filesystem::remove(tensor_file(options_.trace, job));
      if (options_.replay) replay = read_safetensors(tensor_file(options_.replay, job)).tensors;
      std::vector<json> rows;
      for (int run = 0; run < std::max(options_.repeat, 1); ++run)
        rows = fold_once(job, replay, run);
      predictions_.insert(predictions_.end(), rows.begin(), rows.end());
    } catch (const std::bad_alloc&) {
      return fail(job.name, "out of memory", watch.seconds());
    } catch (const std::exception& error) {
      return fail(job.name, error.what(), watch.seconds());
    }
    report(job.name, nullptr, watch.seconds());
  }

  void fail(const std::string& job, const std::string& error, double seconds) {
    ++failures_;
    predictions_.push_back(record_failure(out_, job, error, provenance_));
    report(job, error.c_str(), seconds);
  }

  void save() {
    write_rows(out_ / "predictions.jsonl", predictions_);
    if (options_.repeat > 0) write_rows(out_ / "timings.jsonl", timings_);
    if (settings_.profile) write_rows(profile_file_, profile_);
    since_save_ = {};
  }

  int failures() const { return failures_; }

 private:
  void choose(const char* name, int value) {
    if (value == FOLDLINE_DEFAULT) return;
    settings_.choices[name] = value;
    provenance_[name] = value;
  }

  std::vector<json> fold_once(const Job& job, const Tensors& replay, int run) {
    const Stopwatch watch;
    auto result = model_.executor.run(job.tensors, replay, settings_);
    const double program_seconds = watch.seconds();
    note_profile(job, run, result);

    try {
      add_measures(model_.tables, job, result.outputs);
    } catch (const std::exception&) {
      write_trace(job, result);  // it shows which stage first went wrong
      throw;
    }
    const auto format =
        options_.format == FOLDLINE_FORMAT_PDB ? StructureFormat::pdb : StructureFormat::cif;
    auto rows = write_results(out_, job, result.outputs, provenance_, format, program_seconds);
    note_timing(job, run, result, program_seconds, watch.seconds() - program_seconds);
    write_trace(job, result);
    return rows;
  }

  void write_trace(const Job& job, RunResult& result) const {
    if (!options_.trace) return;
    result.taps.insert(result.outputs.begin(), result.outputs.end());
    write_safetensors(tensor_file(options_.trace, job), result.taps,
                      {{"foldline", provenance_.dump()}});
  }

  void note_timing(const Job& job, int run, const RunResult& result, double total, double host) {
    if (options_.repeat == 0) return;
    json row = provenance_;
    row.update(result.sizes);
    row["job"] = job.name;
    row["run"] = run;
    row["seconds"] = result.stage_seconds;
    row["seconds"]["total"] = total;
    row["seconds"]["host"] = host;
    row["peak_mib"] = static_cast<double>(result.peak_bytes) / (1 << 20);
    timings_.push_back(std::move(row));
  }

  void note_profile(const Job& job, int run, const RunResult& result) {
    for (const auto& [key, cost] : result.profile) {
      const auto& [stage, op, name] = key;
      profile_.push_back({{"job", job.name},
                          {"run", run},
                          {"weights", provenance_["weights"]},
                          {"stage", stage},
                          {"op", op_name(op)},
                          {"name", name},
                          {"calls", cost.calls},
                          {"milliseconds", cost.seconds * 1000}});
    }
  }

  void report(const std::string& job, const char* error, double seconds) {
    if (since_save_.seconds() > kSecondsBetweenSaves) save();
    if (options_.on_job) options_.on_job(job.c_str(), error, seconds, options_.user_data);
  }

  Model& model_;
  const path& out_;
  const foldline_options& options_;
  const path profile_file_ = environment("FOLDLINE_PROFILE");
  json provenance_;
  RunSettings settings_;

  std::vector<json> predictions_, timings_, profile_;
  int failures_ = 0;
  Stopwatch since_save_;
};

}  // namespace

int fold_batch(Model& model, const std::vector<path>& inputs, const std::vector<path>& msas,
               const path& out, const foldline_options& options) {
  Batch batch(model, out, options);
  std::filesystem::create_directories(out);
  std::filesystem::remove(out / "timings.jsonl");
  batch.save();  // fails now if it ever will, and leaves no earlier run's rows

  JobReader reader(model.tables, inputs, msas);
  while (const auto item = reader.next()) {
    if (const auto* error = std::get_if<InputError>(&*item)) {
      batch.fail(error->job, error->text(), 0);
    } else {
      batch.fold(std::get<Job>(*item));
    }
  }
  batch.save();
  return batch.failures();
}

}  // namespace foldline
