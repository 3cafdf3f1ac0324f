#pragma once

#include <xxhash.h>

#include <string>
#include <string_view>

namespace foldline {

constexpr std::size_t kDigestLength = 32;

// XXH3-128 in hexadecimal, as Python's xxhash prints it.
inline std::string digest_of(std::string_view bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  std::string text;
  for (const unsigned char byte : canonical.digest) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

}  // namespace foldline
