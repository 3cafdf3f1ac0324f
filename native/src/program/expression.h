#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace foldline {

// The names that an expression may use: the sizes, then the indices of the enclosing loops.
using Scope = std::vector<std::string>;

// The value of each name in a scope.
using Values = std::vector<std::int64_t>;

class Expression {
 public:
  Expression() = default;  // zero
  Expression(const nlohmann::json& source, const Scope& scope);

  // Throws on overflow and on a divisor below one.
  std::int64_t evaluate(const Values& values) const;

  // Whether this is the name at `slot` in the scope, and nothing else.
  bool is_name(std::size_t slot) const;

  // Whether this mentions any name from `slot` on.
  bool mentions_from(std::size_t slot) const;

 private:
  enum class Kind { integer, name, sum, product, min, max, ceil_div };

  std::int64_t apply(std::int64_t a, std::int64_t b) const;

  Kind kind_ = Kind::integer;
  std::int64_t value_ = 0;  // the integer, or the name's slot
  std::vector<Expression> operands_;
};

using Extents = std::vector<Expression>;

Shape evaluate(const Extents& extents, const Values& values);

}  // namespace foldline
