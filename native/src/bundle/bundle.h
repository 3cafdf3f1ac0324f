#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/files.h"

namespace foldline {

// A mapped bundle, every byte of which has been checked. docs/bundle.md has the layout.
class Bundle {
 public:
  // Throws std::runtime_error, with the path and the reason, if the file is refused.
  explicit Bundle(const std::filesystem::path& path);

  const nlohmann::json& manifest() const { return manifest_; }
  const std::string& digest() const { return digest_; }

  // Aligned to 256 bytes, and valid while the bundle lives. Throws if there is no such section.
  std::string_view section(const std::string& name) const;

 private:
  std::string_view read_head() const;
  void place_sections(std::string_view head);
  void read_manifest(std::string_view head);
  void check_digests() const;

  MappedFile file_;
  std::map<std::string, std::string_view> sections_;
  nlohmann::json manifest_;
  std::string digest_;
};

}  // namespace foldline
