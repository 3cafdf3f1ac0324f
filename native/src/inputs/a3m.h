#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inputs/records.h"

namespace foldline {

struct MsaRow {
  std::string letters;                  // in the query's columns
  std::vector<std::int32_t> deletions;  // inserted residues just before each column
  std::string residues;                 // in capitals, with insertions and without gaps
};

// Yields an A3M file's rows, the query first. Throws BadInput.
class A3mReader {
 public:
  explicit A3mReader(const std::filesystem::path& path);
  std::optional<MsaRow> next();

 private:
  RecordReader records_;
  std::size_t width_ = 0;
};

}  // namespace foldline
