#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "inputs/a3m.h"

namespace foldline {

// A folder's entries with this extension in any case, sorted, without hidden ones. None if it
// cannot be read.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder,
                                               const std::string& extension);

// The same for every spelling of one file's path.
std::filesystem::path real_path(const std::filesystem::path& path);

// The A3M files that a user gave, by query sequence.
class MsaLibrary {
 public:
  MsaLibrary() = default;
  // A file named by itself must match one of `sequences`; a folder may hold others too.
  MsaLibrary(const std::vector<std::filesystem::path>& paths,
             const std::set<std::string>& sequences);

  // Files and folders that cannot be used, with the reasons.
  const std::vector<std::pair<std::filesystem::path, std::string>>& refused() const {
    return refused_;
  }

  // The first rows of a sequence's alignment; only the sequence if it has none. Throws BadInput,
  // calling the sequence `chain`.
  std::vector<MsaRow> read(const std::string& sequence, const std::string& chain,
                           std::size_t max_rows) const;

 private:
  std::map<std::string, std::vector<std::filesystem::path>> by_query_;
  std::vector<std::pair<std::filesystem::path, std::string>> refused_;
};

}  // namespace foldline
