#include "program/expression.h"

#include <algorithm>
#include <map>

#include "core/parse_json.h"
#include "core/shapes.h"

namespace foldline {

Expression::Expression(const nlohmann::json& source, const Scope& scope) {
  if (source.is_number_integer()) {
    value_ = source.is_number_unsigned() ? natural(source) : source.get<std::int64_t>();
    return;
  }
  if (source.is_string()) {
    const auto found = std::find(scope.begin(), scope.end(), source.get_ref<const std::string&>());
    if (found == scope.end()) throw std::runtime_error("unknown name " + source.dump());
    kind_ = Kind::name;
    value_ = found - scope.begin();
    return;
  }
  static const std::map<std::string, Kind> operators = {{"+", Kind::sum},
                                                        {"*", Kind::product},
                                                        {"min", Kind::min},
                                                        {"max", Kind::max},
                                                        {"ceil_div", Kind::ceil_div}};
  if (!source.is_array() || source.size() < 2 || !source[0].is_string() ||
      !operators.count(source[0]) || (source[0] == "ceil_div" && source.size() != 3)) {
    throw std::runtime_error(source.dump().substr(0, 80) + " is not an expression");
  }
  kind_ = operators.at(source[0]);
  for (std::size_t i = 1; i < source.size(); ++i) operands_.emplace_back(source[i], scope);
}

std::int64_t Expression::evaluate(const Values& values) const {
  if (kind_ == Kind::integer) return value_;
  if (kind_ == Kind::name) return values.at(value_);
  auto result = operands_[0].evaluate(values);
  for (std::size_t i = 1; i < operands_.size(); ++i) {
    result = apply(result, operands_[i].evaluate(values));
  }
  return result;
}

std::int64_t Expression::apply(std::int64_t a, std::int64_t b) const {
  if (kind_ == Kind::sum) return checked_sum(a, b);
  if (kind_ == Kind::product) return checked_product(a, b);
  if (kind_ == Kind::min) return std::min(a, b);
  if (kind_ == Kind::max) return std::max(a, b);
  if (b < 1) throw std::runtime_error("ceil_div by " + std::to_string(b));
  return a / b + (a % b > 0);
}

bool Expression::is_name(std::size_t slot) const {
  return kind_ == Kind::name && static_cast<std::size_t>(value_) == slot;
}

bool Expression::mentions_from(std::size_t slot) const {
  if (kind_ == Kind::name) return static_cast<std::size_t>(value_) >= slot;
  return std::any_of(operands_.begin(), operands_.end(),
                     [slot](const Expression& operand) { return operand.mentions_from(slot); });
}

Shape evaluate(const Extents& extents, const Values& values) {
  Shape shape;
  shape.reserve(extents.size());
  for (const auto& extent : extents) shape.push_back(extent.evaluate(values));
  return shape;
}

}  // namespace foldline
