#include "core/process.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <vector>

namespace foldline {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

void warn(const std::string& message) {
  std::fprintf(stderr, "foldline: warning: %s\n", message.c_str());
}

int thread_count() {
  if (const auto text = environment("FOLDLINE_THREADS"); !text.empty()) {
    int count = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > 1024) {
      throw std::runtime_error("FOLDLINE_THREADS must be from 1 to 1024, not '" + text + "'");
    }
    return count;
  }
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  const auto drain = [&] {
    try {
      for (auto item = next++; item < count; item = next++) work(item);
    } catch (...) {
      next = count;
      throw;
    }
  };
  const auto threads = std::min<std::size_t>(count, thread_count());
  std::vector<std::future<void>> others;  // each waits for its thread when destroyed
  while (others.size() + 1 < threads) others.push_back(std::async(std::launch::async, drain));
  drain();
  for (auto& other : others) other.get();
}

}  // namespace foldline
