#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "executor/draws.h"

namespace foldline::testing {
namespace {

TEST_CASE("Philox gives Random123's known answers") {
  CHECK(philox({0, 0, 0, 0}, 0) == PhiloxBlock{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822) ==
        PhiloxBlock{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("uniform draws fill [0, 1) evenly, in streams that ignore their number") {
  const auto values = Draws(1, {}).uniform("mask", {2, 20000}, 1).floats();
  std::vector<int> counts(10);
  for (const float value : values) ++counts.at(static_cast<int>(std::floor(value * 10.0)));
  for (const int count : counts) CHECK(std::abs(count - 4000) < 240);  // four standard errors
  CHECK(Draws(1, {}).uniform("mask", {1, 20000}, 1).floats() ==
        std::vector<float>(values.begin(), values.begin() + 20000));
}

TEST_CASE("normal draws have a standard normal's moments, and no correlation") {
  const auto values = Draws(1, {}).normal("noise", {5, 4, 10001}, 2).floats();
  const double count = values.size();
  const auto mean = [&](auto term) {
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) sum += term(i);
    return sum / count;
  };
  const double bound = 4 / std::sqrt(count);  // four standard errors of a term with variance one
  CHECK(std::abs(mean([&](auto i) { return values[i]; })) < bound);
  CHECK(std::abs(mean([&](auto i) { return std::pow(values[i], 2); }) - 1) < bound * std::sqrt(2));
  CHECK(std::abs(mean([&](auto i) { return std::pow(values[i], 4); }) - 3) < bound * std::sqrt(96));
  for (const std::size_t lag : {1, 2, 4, 10001, 40004, 65536}) {
    const auto product = [&](auto i) { return values[i] * values[(i + lag) % values.size()]; };
    CHECK(std::abs(mean(product)) < bound);
  }
}

TEST_CASE("a stream is the same however many others there are") {
  constexpr std::int64_t kLength = 30001;  // so threads split streams within a block
  const Draws draws(1, {});
  const auto few = draws.normal("noise", {2, 1, kLength}, 2).floats();
  const auto many = draws.normal("noise", {3, 2, kLength}, 2).floats();
  CHECK(std::equal(few.begin(), few.begin() + kLength, many.begin()));
  CHECK(std::equal(few.begin() + kLength, few.end(), many.begin() + 2 * kLength));
}

TEST_CASE("the key holds the seed, the draw's name and the job's integers, and not its floats") {
  const auto draw = [](int seed, const char* name, int type, float share) {
    const Tensor types{{1}, std::vector{type}}, profile{{1}, std::vector{share}};
    return Draws(seed, {{"types", &types}, {"profile", &profile}}).normal(name, {4}, 0).floats();
  };
  const auto base = draw(1, "a", 1, 0.5f);
  CHECK(draw(2, "a", 1, 0.5f) != base);
  CHECK(draw(1, "b", 1, 0.5f) != base);
  CHECK(draw(1, "a", 2, 0.5f) != base);
  CHECK(draw(1, "a", 1, 0.6f) == base);
}

TEST_CASE("subsets are distinct and uniform") {
  const Draws draws(1, {});
  const auto values = draws.subset("rows", {6000, 3}, 5).ints();
  std::map<std::set<int>, int> counts;
  for (auto row = values.begin(); row != values.end(); row += 3) ++counts[{row, row + 3}];
  CHECK(counts.size() == 10);
  for (const auto& [subset, count] : counts) {
    CHECK((subset.size() == 3 && *subset.begin() >= 0 && *subset.rbegin() < 5));
    CHECK(std::abs(count - 600) < 93);  // four standard deviations
  }
  CHECK(draws.subset("rows", {2, 3}, 3).ints() == std::vector{0, 1, 2, 0, 1, 2});
  CHECK_THROWS_WITH(draws.subset("rows", {1, 4}, 3), "cannot choose 4 of 3");
}

}  // namespace
}  // namespace foldline::testing
