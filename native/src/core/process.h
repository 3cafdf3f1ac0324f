#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace foldline {

// The value of an environment variable, or "" if it is unset.
std::string environment(const char* name);

// Reports, on standard error, something that costs speed and leaves results right.
void warn(const std::string& message);

// FOLDLINE_THREADS, or else the number of cores that this process may run on.
int thread_count();

// Calls work(0) ... work(count - 1) on up to thread_count() threads, and rethrows the first
// failure.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace foldline
