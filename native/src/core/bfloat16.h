#pragma once

#include <cstdint>
#include <cstring>

namespace foldline {

struct Bfloat16 {
  std::uint16_t bits;

  Bfloat16() = default;

  // Rounds to nearest, ties to even.
  explicit Bfloat16(float value) {
    std::uint32_t wide;
    std::memcpy(&wide, &value, sizeof wide);
    const std::uint32_t rounded = wide + 0x7fff + (wide >> 16 & 1);
    bits = value != value ? 0x7fc0 : static_cast<std::uint16_t>(rounded >> 16);
  }

  explicit operator float() const {
    const std::uint32_t wide = std::uint32_t{bits} << 16;
    float value;
    std::memcpy(&value, &wide, sizeof value);
    return value;
  }
};

}  // namespace foldline
