// The `>header` records that FASTA and A3M files share. The readers in this folder mirror the
// Python package's, message for message, and tests/inputs/test_native_reader.py holds them to it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace foldline {

// A fault in a user's file. The message gives the cause, and the catcher adds the place.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Record {
  std::int64_t line = 0;  // of the header, from 1
  std::string header;
  std::string letters;  // without blanks
  std::string comment;  // the last comment line before the header
};

// Reads no further than the record that is asked for. Throws BadInput.
class RecordReader {
 public:
  RecordReader(const std::filesystem::path& path, int max_mib);
  std::optional<Record> next();

 private:
  bool read_raw_line(std::string& line);
  bool read_line(std::string& line);

  std::filebuf file_;
  std::int64_t line_number_ = 0;
  bool after_nul_ = false;
  std::string comment_;
  std::optional<Record> open_;
};

// Throws BadInput unless `path` is a regular file of at most `max_mib`.
void check_file(const std::filesystem::path& path, int max_mib);

// A byte as it can stand in a message.
std::string show(char byte);

std::string_view trim(std::string_view text);
std::string capitals(std::string text);

inline bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_alphanumeric(char c) { return is_capital(c) || is_lower(c) || is_digit(c); }

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

}  // namespace foldline
