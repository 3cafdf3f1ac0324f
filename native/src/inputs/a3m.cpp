#include "inputs/a3m.h"

#include <algorithm>
#include <utility>

namespace foldline {
namespace {

constexpr int kMaxMib = 2048;

// HH-suite's rows that are no sequence.
bool is_annotation(const Record& record) {
  for (const char* name : {"ss_pred", "ss_conf", "ss_dssp", "sa_dssp"}) {
    if (starts_with(record.header, name)) return true;
  }
  return false;
}

// ColabFold's first line lists the chains' lengths, as in "#110,89<tab>1,1".
bool lists_several_chains(const std::string& comment) {
  const auto end = comment.find_first_not_of("0123456789", 1);
  return starts_with(comment, "#") && end != std::string::npos && end > 1 && comment[end] == ',' &&
         is_digit(comment[end + 1]);
}

BadInput fault(const Record& record, const std::string& cause) {
  return BadInput("the row at line " + std::to_string(record.line) + " " + cause);
}

MsaRow parse_row(const Record& record) {
  MsaRow row;
  std::int32_t inserted = 0;
  for (const char c : record.letters) {
    if (is_capital(c)) row.residues += c;
    if (is_lower(c)) {
      row.residues += static_cast<char>(c - 'a' + 'A');
      ++inserted;
    } else if (is_capital(c) || c == '-') {
      row.letters += c;
      row.deletions.push_back(std::exchange(inserted, 0));
    } else if (c != '.') {  // A2M pads other rows' insertions with dots.
      throw fault(record, "has " + show(c) + ", which is no residue or gap");
    }
  }
  return row;
}

void check_query(const Record& record, const MsaRow& row) {
  if (lists_several_chains(record.comment)) {
    throw BadInput("this is ColabFold's alignment of a complex; give one A3M a chain");
  }
  const auto is_misplaced = [](char c) { return is_lower(c) || c == '-'; };
  if (row.letters.empty() ||
      std::any_of(record.letters.begin(), record.letters.end(), is_misplaced)) {
    throw fault(record, "must be the query, in capitals and without gaps");
  }
}

}  // namespace

A3mReader::A3mReader(const std::filesystem::path& path) : records_(path, kMaxMib) {}

std::optional<MsaRow> A3mReader::next() {
  while (const auto record = records_.next()) {
    if (is_annotation(*record)) continue;
    auto row = parse_row(*record);
    if (width_ == 0) {
      check_query(*record, row);
      width_ = row.letters.size();
    }
    if (row.letters.size() != width_) {
      throw fault(*record, "has " + std::to_string(row.letters.size()) +
                               " columns, but the query has " + std::to_string(width_));
    }
    return row;
  }
  if (width_ == 0) throw BadInput("the file holds no query");
  return std::nullopt;
}

}  // namespace foldline
