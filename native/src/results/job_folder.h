#pragma once

#include <filesystem>
#include <string>

namespace foldline {

// A job's folder, filled out of sight and then moved into place.
class JobFolder {
 public:
  // Throws std::runtime_error if the name is unsafe, or if something else has that place.
  JobFolder(const std::filesystem::path& out, const std::string& name);
  ~JobFolder();  // discards what was not committed
  JobFolder(const JobFolder&) = delete;
  JobFolder& operator=(const JobFolder&) = delete;

  // Where to write a file until commit().
  std::filesystem::path staged(const std::string& file_name) const { return staging_ / file_name; }
  void commit();

 private:
  std::filesystem::path out_;
  std::string name_;
  std::filesystem::path staging_;
};

// The start of the names of a job's files, which is how its folder is recognised.
inline std::string result_prefix(const std::string& name) { return name + "_rank"; }

// Removes the folder of an earlier run. Anything else of that name is left alone.
void remove_job_folder(const std::filesystem::path& out, const std::string& name);

}  // namespace foldline
