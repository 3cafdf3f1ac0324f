#include "inputs/read_jobs.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "inputs/assemble.h"
#include "inputs/fasta.h"
#include "inputs/msa_library.h"
#include "inputs/prepared.h"

namespace foldline {
namespace {

namespace fs = std::filesystem;

constexpr int kTablesFormat = 1;

// Where a job comes from: a FASTA record, or a prepared job if it has no line.
struct Source {
  fs::path file;
  FastaEntry entry;
  std::vector<std::string> sequences = {};

  bool is_prepared() const { return entry.line == 0; }
  InputError refusal(const std::string& message) const {
    return {file.string(), entry.name, entry.name, message};
  }
};

std::vector<Source> list_sources(const std::vector<fs::path>& inputs,
                                 std::deque<InputError>& errors) {
  std::vector<fs::path> files;
  for (const auto& input : inputs) {
    std::error_code ignored;
    const auto found = fs::is_directory(input, ignored) ? list_folder(input, ".job")
                                                        : std::vector<fs::path>{input};
    if (found.empty()) errors.push_back({input, "", "", "the folder holds no readable .job files"});
    files.insert(files.end(), found.begin(), found.end());
  }

  std::vector<Source> sources;
  for (const auto& file : files) {
    try {
      if (capitals(file.extension()) == ".JOB") {
        sources.push_back({file, {0, read_prepared_name(file), ""}});
        continue;
      }
      for (auto& entry : read_fasta(file)) {
        if (entry.name.empty()) {
          errors.push_back(
              {file, "line " + std::to_string(entry.line), "",
               "the header's first word names the job, and needs an ASCII letter or digit"});
        } else {
          sources.push_back({file, std::move(entry)});
        }
      }
    } catch (const BadInput& error) {
      errors.push_back({file, "", "", error.what()});
    }
  }
  return sources;
}

bool is_same_job(const Source& a, const Source& b) {
  if (a.is_prepared() || b.is_prepared()) return real_path(a.file) == real_path(b.file);
  return a.entry.letters == b.entry.letters;
}

std::string name_clash(const Source& first, const Source& other) {
  const auto place = [&](const Source& source) {
    if (source.is_prepared()) return source.file.string();
    const auto line = "line " + std::to_string(source.entry.line);
    return first.file == other.file ? line : line + " of " + source.file.string();
  };
  return "different jobs are named " + first.entry.name + " (" + place(first) + " and " +
         place(other) + "); a header's first word names its job";
}

// A job that is repeated exactly is one job. Different jobs with one name are all refused.
std::vector<Source> one_for_each_name(std::vector<Source> sources, std::deque<InputError>& errors) {
  std::map<std::string, std::size_t> first_use;
  std::set<std::size_t> contested;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto first = first_use.emplace(sources[i].entry.name, i).first->second;
    if (first != i && !is_same_job(sources[first], sources[i]) && contested.insert(first).second) {
      errors.push_back(sources[first].refusal(name_clash(sources[first], sources[i])));
    }
  }
  std::vector<Source> kept;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (first_use[sources[i].entry.name] == i && !contested.count(i)) {
      kept.push_back(std::move(sources[i]));
    }
  }
  return kept;
}

std::string protein_alphabet(const nlohmann::json& tables) {
  std::string alphabet;
  for (const auto& item : tables.at("polymers").at("protein").at("residues").items()) {
    alphabet += item.key();
  }
  return alphabet;
}

}  // namespace

struct JobReader::State {
  nlohmann::json tables;
  std::deque<InputError> errors;
  std::deque<Source> sources;
  MsaLibrary library;
};

JobReader::JobReader(const nlohmann::json& tables, const std::vector<fs::path>& inputs,
                     const std::vector<fs::path>& msas)
    : state_(std::make_unique<State>()) {
  if (tables.at("format") != kTablesFormat) {
    throw std::runtime_error("the bundle's tables have format " + tables.at("format").dump() +
                             ", but this version reads format " + std::to_string(kTablesFormat));
  }
  state_->tables = tables;
  auto& errors = state_->errors;
  const auto alphabet = protein_alphabet(tables);
  std::set<std::string> sequences;
  for (auto& source : one_for_each_name(list_sources(inputs, errors), errors)) {
    try {
      if (!source.is_prepared()) source.sequences = split_chains(source.entry, alphabet);
      sequences.insert(source.sequences.begin(), source.sequences.end());
      state_->sources.push_back(std::move(source));
    } catch (const BadInput& error) {
      errors.push_back(source.refusal(error.what()));
    }
  }
  if (state_->sources.empty()) return;  // Saying that no alignment matches would hide the cause.
  state_->library = MsaLibrary(msas, sequences);
  for (const auto& [file, reason] : state_->library.refused()) {
    errors.push_back({file, "", "", reason});
  }
}

JobReader::~JobReader() = default;

std::optional<std::variant<Job, InputError>> JobReader::next() {
  // Errors come first, so that a user sees them before a long batch.
  if (auto& errors = state_->errors; !errors.empty()) {
    auto error = std::move(errors.front());
    errors.pop_front();
    return error;
  }
  if (state_->sources.empty()) return std::nullopt;
  const auto source = std::move(state_->sources.front());
  state_->sources.pop_front();
  const auto& tables = state_->tables;
  try {
    if (source.is_prepared()) return read_prepared(source.file, tables);
    auto job = assemble(tables, source.entry.name, source.sequences, state_->library);
    check_tensors(job, tables.at("tensors"));
    return job;
  } catch (const std::exception& error) {  // also when one job's alignment exhausts memory
    return source.refusal(error.what());
  }
}

}  // namespace foldline
