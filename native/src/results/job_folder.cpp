#include "results/job_folder.h"

#include <algorithm>

#include "inputs/fasta.h"
#include "inputs/records.h"

namespace foldline {
namespace {

namespace fs = std::filesystem;

// A job may share its name with a folder of the user's, which must never be replaced.
bool is_job_folder(const fs::path& folder, const std::string& name) {
  if (!fs::is_directory(fs::symlink_status(folder))) return false;
  return fs::is_empty(folder) ||
         std::any_of(fs::directory_iterator(folder), fs::directory_iterator(),
                     [&](const auto& entry) {
                       return starts_with(entry.path().filename().string(), result_prefix(name));
                     });
}

// No job's name starts with a dot. The name is fixed, so a rerun clears what a killed run left.
fs::path hidden(const fs::path& out, const std::string& name, const char* purpose) {
  return out / ("." + name + "." + purpose);
}

}  // namespace

JobFolder::JobFolder(const fs::path& out, const std::string& name)
    : out_(out), name_(name), staging_(hidden(out, name, "partial")) {
  if (!is_safe_name(name)) throw std::runtime_error("'" + name + "' is not safe as a job's name");
  if (fs::exists(fs::symlink_status(out / name)) && !is_job_folder(out / name, name)) {
    throw std::runtime_error((out / name).string() +
                             " exists and holds no results of this job; move it or rename the job");
  }
  fs::remove_all(staging_);
  fs::create_directories(staging_);
}

JobFolder::~JobFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

void JobFolder::commit() {
  remove_job_folder(out_, name_);
  fs::rename(staging_, out_ / name_);
}

void remove_job_folder(const fs::path& out, const std::string& name) {
  if (!is_safe_name(name)) return;
  const auto old = hidden(out, name, "old");
  fs::remove_all(old);
  if (!is_job_folder(out / name, name)) return;
  fs::rename(out / name, old);  // so that it is never seen half deleted
  fs::remove_all(old);
}

}  // namespace foldline
