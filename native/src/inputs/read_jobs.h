#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/job.h"

namespace foldline {

// A file or record that was refused. The rest of the batch goes on.
struct InputError {
  std::string file;
  std::string record;  // empty when the whole file is at fault
  std::string job;     // the job's name, when it is known
  std::string message;

  // "file: record: message"
  std::string text() const { return file + ": " + (record.empty() ? "" : record + ": ") + message; }
};

// Yields the jobs in FASTA files, prepared jobs and folders of prepared jobs. The constructor reads
// names and sequences, to find repeated names and stray alignments before anything is folded.
// Tensors and alignments are read one job at a time. Bad input never throws; unusable tables do.
class JobReader {
 public:
  // `tables` is the bundle's tables.json; `msas` are A3M files and folders of them.
  JobReader(const nlohmann::json& tables, const std::vector<std::filesystem::path>& inputs,
            const std::vector<std::filesystem::path>& msas);
  ~JobReader();

  // Empty after the last item.
  std::optional<std::variant<Job, InputError>> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foldline
