#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// A cache only saves time, so neither function throws.
namespace foldline {

// Empty if the file is missing or does not match the digest that it starts with.
std::string read_cache_file(const std::filesystem::path& path);

// Atomic. Warns, once a process, if it cannot write.
void write_cache_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace foldline
