// Plain FASTA: a record is a job, and `:` separates its chains.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace foldline {

struct FastaEntry {
  std::int64_t line = 0;
  std::string name;     // empty if the header gives none
  std::string letters;  // in capitals, not yet checked
};

// Throws BadInput for a fault of the whole file.
std::vector<FastaEntry> read_fasta(const std::filesystem::path& path);

// The record's sequences. Throws BadInput for a letter that is not in `alphabet`.
std::vector<std::string> split_chains(const FastaEntry& entry, const std::string& alphabet);

// A to Z, then AA, AB and so on.
std::string chain_id(std::size_t index);

// A name that is plain text in any path, command or spreadsheet; empty if none is left.
std::string safe_name(const std::string& word);

inline bool is_safe_name(const std::string& name) {
  return !name.empty() && name == safe_name(name);
}

}  // namespace foldline
