#include "inputs/msa_library.h"

#include <algorithm>

namespace foldline {

namespace fs = std::filesystem;

std::vector<fs::path> list_folder(const fs::path& folder, const std::string& extension) {
  std::vector<fs::path> files;
  try {
    for (const auto& entry : fs::directory_iterator(folder)) {
      const auto& file = entry.path();
      if (capitals(file.extension()) == capitals(extension) && file.filename().string()[0] != '.') {
        files.push_back(file);
      }
    }
  } catch (const fs::filesystem_error&) {
    return {};
  }
  std::sort(files.begin(), files.end());
  return files;
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  auto real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

MsaLibrary::MsaLibrary(const std::vector<fs::path>& paths, const std::set<std::string>& sequences) {
  std::vector<fs::path> named, found;
  for (const auto& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      named.push_back(path);
      continue;
    }
    const auto files = list_folder(path, ".a3m");
    if (files.empty()) refused_.emplace_back(path, "the folder holds no readable .a3m files");
    found.insert(found.end(), files.begin(), files.end());
  }

  std::set<fs::path> seen;
  const auto add = [&](const fs::path& file, bool must_match) {
    if (!seen.insert(real_path(file)).second) return;
    try {
      const auto query = A3mReader(file).next()->letters;
      if (sequences.count(query)) {
        by_query_[query].push_back(file);
      } else if (must_match) {
        throw BadInput("its query (" + std::to_string(query.size()) + " residues, starting " +
                       query.substr(0, 10) +
                       ") is not the sequence of any chain in the FASTA input");
      }
    } catch (const BadInput& error) {
      refused_.emplace_back(file, error.what());
    }
  };
  for (const auto& file : named) add(file, true);
  for (const auto& file : found) add(file, false);
}

std::vector<MsaRow> MsaLibrary::read(const std::string& sequence, const std::string& chain,
                                     std::size_t max_rows) const {
  const auto match = by_query_.find(sequence);
  if (match == by_query_.end()) {
    if (refused_.empty()) return {{sequence, std::vector<std::int32_t>(sequence.size()), sequence}};
    // Folding on the single sequence would look like a success.
    throw BadInput(chain + " has no alignment, and " + refused_[0].first.string() +
                   " may be meant for it: " + refused_[0].second);
  }
  const auto& files = match->second;
  if (files.size() > 1) {
    throw BadInput(chain + " matches both " + files[0].string() + " and " + files[1].string() +
                   "; give only one");
  }
  try {
    std::vector<MsaRow> rows;
    A3mReader reader(files[0]);
    while (auto row = reader.next()) {  // Rows past the limit are checked too.
      if (rows.size() < max_rows) rows.push_back(std::move(*row));
    }
    if (rows.at(0).letters != sequence) throw BadInput("the file changed during the run");
    return rows;
  } catch (const BadInput& error) {
    throw BadInput(chain + " has a faulty alignment: " + files[0].string() + ": " + error.what());
  }
}

}  // namespace foldline
