#pragma once

#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace foldline {

// Parses JSON from a file that may be damaged. Nesting is limited because its readers recurse.
inline nlohmann::json parse_json(std::string_view text) {
  constexpr int kMaxDepth = 200;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted && c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > kMaxDepth) throw std::runtime_error("JSON is nested more than 200 levels deep");
  }
  return nlohmann::json::parse(text);
}

// An integer in [0, limit]. The library's own conversion would wrap or truncate.
inline std::int64_t natural(const nlohmann::json& value,
                            std::int64_t limit = std::numeric_limits<std::int64_t>::max()) {
  if (!value.is_number_integer() || value.get<std::int64_t>() < 0 ||
      value.get<std::int64_t>() > limit) {
    throw std::runtime_error("expected an integer from 0 to " + std::to_string(limit) + ", not " +
                             value.dump().substr(0, 40));
  }
  return value.get<std::int64_t>();
}

}  // namespace foldline
