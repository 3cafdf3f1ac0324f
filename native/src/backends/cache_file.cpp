#include "backends/cache_file.h"

#include <atomic>

#include "core/digest.h"
#include "core/files.h"
#include "core/process.h"

namespace foldline {

std::string read_cache_file(const std::filesystem::path& path) {
  try {
    const MappedFile file(path);
    const auto bytes = file.bytes().substr(kDigestLength);
    return file.bytes().substr(0, kDigestLength) == digest_of(bytes) ? std::string(bytes) : "";
  } catch (const std::exception&) {
    return "";
  }
}

void write_cache_file(const std::filesystem::path& path, std::string_view bytes) {
  try {
    write_atomically(path, digest_of(bytes).append(bytes));
  } catch (const std::exception& error) {
    static std::atomic<bool> warned{false};
    if (!warned.exchange(true)) warn(std::string("compiled kernels are not kept: ") + error.what());
  }
}

}  // namespace foldline
