#include "executor/draws.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "core/process.h"
#include "core/shapes.h"

namespace foldline {
namespace {

constexpr std::int64_t kValuesPerTask = 1 << 16;

std::uint64_t mix(std::uint64_t key, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), key);
}

// A counter holds the block's place in its stream, then the stream's index on each axis.
class Streams {
 public:
  Streams(std::uint64_t key, const Shape& shape, std::size_t axes)
      : count(element_count({shape.begin(), shape.begin() + axes})),
        length(element_count({shape.begin() + axes, shape.end()})),
        key_(key),
        columns_(axes == 2 ? std::max<std::int64_t>(shape[1], 1) : 1) {}

  PhiloxBlock counter(std::int64_t stream) const {
    return {0, 0, static_cast<std::uint32_t>(stream / columns_),
            static_cast<std::uint32_t>(stream % columns_)};
  }

  PhiloxBlock block(PhiloxBlock counter, std::int64_t place) const {
    counter[0] = static_cast<std::uint32_t>(place);
    counter[1] = static_cast<std::uint32_t>(place >> 32);
    return philox(counter, key_);
  }

  const std::int64_t count, length;

 private:
  std::uint64_t key_;
  std::int64_t columns_;
};

// The cosine and sine of turn / 2^32 of a circle. The C library's branch on the quadrant, which
// random angles make slow. Within an eighth of a circle, these Taylor series reach float precision.
inline std::pair<float, float> on_circle(std::uint32_t turn) {
  const std::uint32_t quadrant = (turn + (1u << 29)) >> 30;
  const auto rest = static_cast<std::int32_t>(turn - (quadrant << 30));
  const float x = static_cast<float>(rest) * (6.28318530717958648f * 0x1p-32f), q = x * x;
  const float cos = 1 + q * (-1.f / 2 + q * (1.f / 24 + q * (-1.f / 720 + q * (1.f / 40320))));
  const float sin =
      x + x * q * (-1.f / 6 + q * (1.f / 120 + q * (-1.f / 5040 + q * (1.f / 362880))));
  const auto odd = static_cast<float>(static_cast<int>(quadrant & 1)), even = 1 - odd;
  const auto sign = static_cast<float>(1 - static_cast<int>(quadrant & 2));
  return {sign * (even * cos - odd * sin), sign * (even * sin + odd * cos)};
}

// Fills `values` with places [begin, end) of one stream: the Box-Muller transform of each pair of
// words. Short loops over a tile let the processor overlap their iterations.
void fill_normals(const Streams& streams, std::int64_t stream, std::int64_t begin, std::int64_t end,
                  float* values) {
  constexpr int kTile = 64;
  const auto counter = streams.counter(stream);
  for (auto start = begin / kTile * kTile; start < end; start += kTile) {
    std::uint32_t lengths[kTile / 2], turns[kTile / 2];
    float radii[kTile / 2], normals[kTile];
    for (int i = 0; i < kTile / 4; ++i) {
      const auto words = streams.block(counter, start / 4 + i);
      std::tie(lengths[2 * i], turns[2 * i]) = std::pair(words[0], words[1]);
      std::tie(lengths[2 * i + 1], turns[2 * i + 1]) = std::pair(words[2], words[3]);
    }
    for (int i = 0; i < kTile / 2; ++i) {
      const float uniform = (static_cast<float>(lengths[i]) + 0.5f) * 0x1p-32f;  // in (0, 1]
      radii[i] = std::sqrt(-2 * std::log(uniform));
    }
    for (int i = 0; i < kTile / 2; ++i) {
      const auto [cos, sin] = on_circle(turns[i]);
      normals[2 * i] = radii[i] * cos;
      normals[2 * i + 1] = radii[i] * sin;
    }
    values = std::copy(normals + std::max<std::int64_t>(begin - start, 0),
                       normals + std::min<std::int64_t>(end - start, kTile), values);
  }
}

// The first steps of a Fisher-Yates shuffle, which stores only the entries that it moved.
void fill_subset(const Streams& streams, std::int64_t stream, std::int64_t population,
                 std::int32_t* values) {
  std::unordered_map<std::int32_t, std::int32_t> moved;
  const auto entry = [&](std::int32_t i) -> std::int32_t& {
    return moved.try_emplace(i, i).first->second;
  };
  for (std::int32_t i = 0; i < streams.length; ++i) {
    const auto words = streams.block(streams.counter(stream), i);
    // With 64 bits, the remainder's bias is below 2^-33.
    const auto step = (std::uint64_t{words[1]} << 32 | words[0]) % (population - i);
    std::swap(entry(i), entry(i + static_cast<std::int32_t>(step)));
    values[i] = entry(i);
  }
}

}  // namespace

PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key) {
  auto low = static_cast<std::uint32_t>(key), high = static_cast<std::uint32_t>(key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const auto a = std::uint64_t{0xD2511F53} * counter[0];
    const auto b = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<std::uint32_t>(b >> 32) ^ counter[1] ^ low, static_cast<std::uint32_t>(b),
        static_cast<std::uint32_t>(a >> 32) ^ counter[3] ^ high, static_cast<std::uint32_t>(a)};
    low += 0x9E3779B9;
    high += 0xBB67AE85;
  }
  return counter;
}

Draws::Draws(std::uint64_t seed, const Inputs& inputs) : job_key_(seed) {
  for (const auto& [name, tensor] : inputs) {
    if (std::holds_alternative<std::vector<float>>(tensor->values)) continue;
    job_key_ = mix(mix(job_key_, name + shape_text(tensor->shape)), tensor_bytes(*tensor));
  }
}

Tensor Draws::normal(const std::string& name, const Shape& shape, std::size_t stream_axes) const {
  const Streams streams(mix(job_key_, name), shape, stream_axes);
  const auto total = element_count(shape);
  std::vector<float> values(total);
  parallel_for((total + kValuesPerTask - 1) / kValuesPerTask, [&](std::int64_t task) {
    const auto stop = std::min(total, (task + 1) * kValuesPerTask);
    for (auto at = task * kValuesPerTask; at < stop;) {
      const auto begin = at % streams.length;
      const auto count = std::min(streams.length - begin, stop - at);
      fill_normals(streams, at / streams.length, begin, begin + count, &values[at]);
      at += count;
    }
  });
  return {shape, std::move(values)};
}

Tensor Draws::uniform(const std::string& name, const Shape& shape, std::size_t stream_axes) const {
  const Streams streams(mix(job_key_, name), shape, stream_axes);
  std::vector<float> values(element_count(shape));
  for (std::int64_t at = 0; at < static_cast<std::int64_t>(values.size()); ++at) {
    const auto word = streams.block(streams.counter(at / streams.length), at % streams.length)[0];
    values[at] = static_cast<float>(word >> 8) * 0x1p-24f;  // 24 bits, so that none rounds to 1
  }
  return {shape, std::move(values)};
}

Tensor Draws::subset(const std::string& name, const Shape& shape, std::int64_t population) const {
  const Streams streams(mix(job_key_, name), shape, shape.size() - 1);
  if (population < streams.length || population > INT32_MAX) {
    throw std::runtime_error("cannot choose " + std::to_string(streams.length) + " of " +
                             std::to_string(population));
  }
  std::vector<std::int32_t> values(element_count(shape));
  for (std::int64_t stream = 0; stream < streams.count; ++stream) {
    auto* row = values.data() + stream * streams.length;
    if (population == streams.length) {
      std::iota(row, row + streams.length, 0);
    } else {
      fill_subset(streams, stream, population, row);
    }
  }
  return {shape, std::move(values)};
}

}  // namespace foldline
