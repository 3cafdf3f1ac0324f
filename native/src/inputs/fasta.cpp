#include "inputs/fasta.h"

#include <algorithm>
#include <set>

#include "inputs/records.h"

namespace foldline {
namespace {

constexpr int kMaxMib = 256;
constexpr std::int64_t kMaxResidues = 10'000;
constexpr std::size_t kMaxNameLength = 120;

bool names_a_type(const std::string& header) {
  static const std::set<std::string_view> boltz = {"PROTEIN", "DNA", "RNA", "CCD", "SMILES"};
  static const std::set<std::string_view> chai = {"PROTEIN", "DNA", "RNA", "LIGAND", "GLYCAN"};
  const auto text = capitals(header);
  const auto bar = text.find('|');
  if (bar == std::string::npos) return false;
  const auto rest = text.substr(bar + 1);
  return chai.count(trim(text.substr(0, bar))) || boltz.count(trim(rest.substr(0, rest.find('|'))));
}

std::string why_not(char letter) {
  if (letter == '*') return "a stop may only end a chain";
  if (letter == '-' || letter == '.') return "remove the gaps of an aligned sequence";
  if (is_capital(letter)) {
    return "rare and ambiguous residues are not supported; write a standard one, or X";
  }
  return "not an amino acid";
}

}  // namespace

std::vector<FastaEntry> read_fasta(const std::filesystem::path& path) {
  if (capitals(path.extension()) == ".A3M") {
    throw BadInput("an A3M file is an alignment; give it as one, beside a FASTA file");
  }
  std::vector<FastaEntry> entries;
  RecordReader reader(path, kMaxMib);
  while (auto record = reader.next()) {
    const auto& header = record->header;
    if (names_a_type(header)) {
      throw BadInput("the header at line " + std::to_string(record->line) +
                     " names a molecule's type, as in Boltz or Chai, where records are the chains "
                     "of one job; write one record with ':' between chains");
    }
    entries.push_back({record->line, safe_name(header.substr(0, header.find_first_of(" \t"))),
                       capitals(std::move(record->letters))});
  }
  return entries;
}

std::vector<std::string> split_chains(const FastaEntry& entry, const std::string& alphabet) {
  const auto& letters = entry.letters;
  const auto job = entry.name + " (line " + std::to_string(entry.line) + ")";
  const auto residues =
      std::count_if(letters.begin(), letters.end(), [](char c) { return c != ':' && c != '*'; });
  if (residues > kMaxResidues) {
    throw BadInput(job + " has " + std::to_string(residues) + " residues, more than the limit of " +
                   std::to_string(kMaxResidues));
  }
  std::vector<std::string> sequences;
  for (std::size_t begin = 0; begin <= letters.size();) {
    const auto end = std::min(letters.find(':', begin), letters.size());
    auto sequence = letters.substr(begin, end - begin);
    begin = end + 1;
    if (!sequence.empty() && sequence.back() == '*') sequence.pop_back();
    const auto chain = "chain " + chain_id(sequences.size()) + " of " + job;
    if (sequence.empty()) throw BadInput(chain + " is empty");
    if (const auto bad = sequence.find_first_not_of(alphabet); bad != std::string::npos) {
      throw BadInput(chain + " has " + show(sequence[bad]) + " at position " +
                     std::to_string(bad + 1) + ": " + why_not(sequence[bad]));
    }
    sequences.push_back(std::move(sequence));
  }
  return sequences;
}

std::string chain_id(std::size_t index) {
  return (index >= 26 ? chain_id(index / 26 - 1) : "") + static_cast<char>('A' + index % 26);
}

std::string safe_name(const std::string& word) {
  std::string name;
  bool was_safe = true;
  for (const char c : word) {
    const bool safe = is_alphanumeric(c) || c == '.' || c == '_' || c == '-';
    if (safe || was_safe) name += safe ? c : '_';
    was_safe = safe;
  }
  name = name.erase(0, name.find_first_not_of("._-")).substr(0, kMaxNameLength);
  // A job's folder lies beside predictions.jsonl and its like.
  if (starts_with(name, "predictions.") || starts_with(name, "timings.")) {
    name[name.find('.')] = '_';
  }
  return name;
}

}  // namespace foldline
