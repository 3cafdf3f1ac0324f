#include "backends/library.h"

#include <dlfcn.h>
#include <glob.h>

#include <stdexcept>

#include "core/process.h"

namespace foldline {
namespace {

void add_matches(const std::filesystem::path& folder, const std::string& pattern,
                 std::vector<std::filesystem::path>& paths) {
  std::string literal;
  for (const char c : folder.string()) {
    if (std::string_view("\\*?[").find(c) != std::string_view::npos) literal += '\\';
    literal += c;
  }
  glob_t matches{};
  if (glob((literal + "/" + pattern).c_str(), 0, nullptr, &matches) == 0) {
    paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
}

}  // namespace

Library::Library(const std::vector<std::filesystem::path>& candidates, const std::string& advice) {
  std::string reasons;
  for (const auto& candidate : candidates) {
    path_ = candidate;
    handle_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_) return;
    reasons += dlerror() + std::string("; ");
  }
  throw std::runtime_error(reasons + advice);
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (!address)
    throw std::runtime_error(path_ + " has no function " + name + "; it may be too old");
  return address;
}

std::filesystem::path own_folder() {
  Dl_info info{};
  if (!dladdr(reinterpret_cast<void*>(&own_folder), &info)) {
    throw std::runtime_error("cannot find where the runtime is installed");
  }
  return std::filesystem::weakly_canonical(std::filesystem::absolute(info.dli_fname)).parent_path();
}

std::vector<std::filesystem::path> library_candidates(
    const char* variable, const std::string& pattern,
    const std::vector<std::filesystem::path>& others) {
  if (const auto chosen = environment(variable); !chosen.empty()) return {chosen};
  std::vector<std::filesystem::path> paths;
  for (const auto& prefix : {own_folder().parent_path(), std::filesystem::path(FOLDLINE_VENV)}) {
    add_matches(prefix, "lib/python3*/site-packages/" + pattern, paths);
  }
  paths.insert(paths.end(), others.begin(), others.end());
  return paths;
}

}  // namespace foldline
