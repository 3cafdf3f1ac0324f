#include "executor/draws.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numeric>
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

// The Box-Muller transform of each pair of words.
std::array<float, 4> to_normals(const PhiloxBlock& words) {
  constexpr float kTwoPi = 6.28318530717958648f;
  std::array<float, 4> normals;
  for (const int i : {0, 2}) {
    const float uniform = (static_cast<float>(words[i]) + 0.5f) * 0x1p-32f;  // in (0, 1]
    const float radius = std::sqrt(-2 * std::log(uniform));
    const float angle = static_cast<float>(words[i + 1]) * (kTwoPi * 0x1p-32f);
    normals[i] = radius * std::cos(angle);
    normals[i + 1] = radius * std::sin(angle);
  }
  return normals;
}

// Fills `values` with places [begin, end) of one stream.
void fill_normals(const Streams& streams, std::int64_t stream, std::int64_t begin, std::int64_t end,
                  float* values) {
  const auto counter = streams.counter(stream);
  for (auto place = begin; place < end;) {
    const auto normals = to_normals(streams.block(counter, place / 4));
    for (auto lane = place % 4; lane < 4 && place < end; ++lane, ++place) *values++ = normals[lane];
  }
}

// The first steps of a Fisher-Yates shuffle, which stores only the entries that it moved.
void fill_subset(const Streams& streams, std::int64_t stream, std::int64_t population,
                 std::int32_t* values) {
  std::unordered_map<std::int32_t, std::int32_t> moved;
  const auto entry = [&](std::int32_t i) -> std::int32_t& { return moved.try_emplace(i, i).first->second; };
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
    counter = {static_cast<std::uint32_t>(b >> 32) ^ counter[1] ^ low, static_cast<std::uint32_t>(b),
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
