#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace foldline {

// A shared library. It is never unloaded: runtimes leave threads and exit handlers behind.
class Library {
 public:
  // Opens the first candidate that loads; a bare name is left to the loader's search. If none does,
  // throws std::runtime_error with the loader's reasons and then `advice`.
  Library(const std::vector<std::filesystem::path>& candidates, const std::string& advice);

  // Throws if the library lacks the symbol.
  template <typename Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_ = nullptr;
  std::string path_;
};

// The folder of the binary that holds this code, wherever it has been moved.
std::filesystem::path own_folder();

// Where to look for a library that a Python wheel may provide. If `variable` is set, only there.
// Otherwise at `pattern` in the site-packages of the environment that we are installed in, then of
// the one that we were built for, and last at `others`.
std::vector<std::filesystem::path> library_candidates(
    const char* variable, const std::string& pattern,
    const std::vector<std::filesystem::path>& others);

}  // namespace foldline
