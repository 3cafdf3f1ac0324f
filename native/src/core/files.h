#pragma once

#include <filesystem>
#include <string_view>

namespace foldline {

// A regular file, mapped read-only. Throws std::runtime_error if it cannot be.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// Replaces `path` in one step, so a reader never sees part of a file. Creates its folder.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace foldline
