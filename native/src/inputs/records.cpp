#include "inputs/records.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

namespace foldline {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f'; }

BadInput unreadable(const std::string& reason) {
  return BadInput("cannot read the file: " + reason);
}

}  // namespace

void check_file(const std::filesystem::path& path, int max_mib) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) throw BadInput("no such file");
  if (error) throw unreadable(error.message());
  if (!is_regular_file(status)) throw BadInput("not a regular file");
  if (file_size(path, error) > static_cast<std::uintmax_t>(max_mib) << 20) {
    throw BadInput("the file is larger than the limit of " + std::to_string(max_mib) + " MiB");
  }
}

RecordReader::RecordReader(const std::filesystem::path& path, int max_mib) {
  check_file(path, max_mib);
  if (!file_.open(path, std::ios::in | std::ios::binary)) throw unreadable(std::strerror(errno));
}

// A line ends with LF, CR or both.
bool RecordReader::read_raw_line(std::string& line) try {
  line.clear();
  for (int c = file_.sbumpc(); c != EOF; c = file_.sbumpc()) {
    if (c == '\r' && file_.sgetc() == '\n') file_.sbumpc();
    if (c == '\r' || c == '\n') return true;
    line += static_cast<char>(c);
  }
  return !line.empty();
} catch (const std::ios::failure& error) {
  throw unreadable(error.code().message());
}

// The next line that is not blank, trimmed.
bool RecordReader::read_line(std::string& line) {
  while (read_raw_line(line)) {
    if (++line_number_ == 1) {
      if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff")) {
        throw BadInput("the file is UTF-16; save it as UTF-8");
      }
      if (starts_with(line, "\x1f\x8b")) {
        throw BadInput("the file is compressed; unpack it with gunzip");
      }
    }
    // Files that were joined with cat keep their marks. MMseqs2 ends a file with NUL.
    if (starts_with(line, "\xef\xbb\xbf")) line.erase(0, 3);
    const auto nul = std::min(line.find('\0'), line.size());
    const std::string text(trim(std::string_view(line).substr(0, nul)));
    const auto is_text = [](char c) { return c != '\0' && !is_blank(c); };
    if ((after_nul_ && !text.empty()) || std::any_of(line.begin() + nul, line.end(), is_text)) {
      throw BadInput("text follows a NUL byte at line " + std::to_string(line_number_) +
                     "; the file is binary, UTF-16 or several alignments in one");
    }
    after_nul_ |= nul < line.size();
    line = text;
    if (!line.empty()) return true;
  }
  return false;
}

std::optional<Record> RecordReader::next() {
  const bool is_first = line_number_ == 0;
  for (std::string line; read_line(line);) {
    if (line[0] == '#' || line[0] == ';') {
      comment_ = line;
    } else if (line[0] == '>') {
      Record record{line_number_, std::string(trim(line.substr(1))), "", comment_};
      if (auto finished = std::exchange(open_, std::move(record))) return finished;
    } else if (open_) {
      line.erase(std::remove_if(line.begin(), line.end(), is_blank), line.end());
      open_->letters += line;
    } else {
      throw BadInput("line " + std::to_string(line_number_) +
                     " comes before any '>' header; only FASTA and A3M are read, "
                     "not YAML, JSON, tables or Stockholm");
    }
  }
  if (is_first && !open_) throw BadInput("the file holds no records");
  return std::exchange(open_, std::nullopt);
}

std::string show(char byte) {
  if (byte > ' ' && byte <= '~') return {'\'', byte, '\''};
  char text[16];
  std::snprintf(text, sizeof text, "the byte 0x%02X", static_cast<unsigned char>(byte));
  return text;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string capitals(std::string text) {
  for (char& c : text) c = is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

}  // namespace foldline
