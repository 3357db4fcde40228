#include "ops/constraint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/errors.hpp"
#include "core/spellings.hpp"
#include "core/text.hpp"
#include "ops/family.hpp"

namespace kerncheck {
namespace {

double parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !(std::abs(number) <= 0x1p48)) {
    throw InputError(fmt::format("\"{}\" is not a number between -2^48 and 2^48", text));
  }
  return number;
}

double parse_value(Attribute attribute, std::string_view text) {
  const std::span<const std::string_view> names = value_names(attribute);
  if (names.empty()) return parse_number(text);
  return static_cast<double>(spelled_index(name_of(attribute), text, names, spellings_of(attribute)));
}

Constraint parse_comparison(std::string_view text) {
  const size_t start = text.find_first_of("=!<>");
  if (start == std::string_view::npos) {
    throw InputError("expected KEY=VALUE, or another of != < <= > >=; a comma ends a constraint, and | parts values");
  }
  const size_t end = std::min(text.size(), text.find_first_not_of("=!<>", start));
  const std::string_view relation = text.substr(start, end - start);
  const std::vector<std::string_view> left = split_trimmed(text.substr(0, start), '%');

  Constraint constraint;
  constraint.attribute = parse_spelling<Attribute>("key", left[0]);
  constraint.relation = relation == "==" ? Relation::equal : parse_name<Relation>("comparison", relation);
  for (const std::string_view value : split_trimmed(text.substr(end), '|')) {
    constraint.values.push_back(parse_value(constraint.attribute, value));
  }
  if (left.size() > 1) {
    const double modulus = parse_number(left[1]);
    if (left.size() > 2 || modulus < 1 || modulus != std::floor(modulus))
      throw InputError("% takes one positive integer");
    constraint.modulus = static_cast<int64_t>(modulus);
  }
  const bool orders = constraint.relation > Relation::unequal;
  if (!value_names(constraint.attribute).empty() && (orders || constraint.modulus != 0)) {
    throw InputError(fmt::format("{} is not a number, so it takes only = and !=", left[0]));
  }
  if (orders && constraint.values.size() > 1) throw InputError("only = and != take several values");
  return constraint;
}

}  // namespace

bool Constraint::permits(double value, Op op) const {
  if (modulus != 0) value = std::fmod(value, static_cast<double>(modulus));
  const bool by_precision = attribute == Attribute::dtype && family_of(op).dtype_is_precision() && value != mixed_dtype;
  const auto precision = [](double dtype) { return real_type(static_cast<DType>(static_cast<int>(dtype))); };
  const auto matches = [&](double listed) {
    return listed == value || (by_precision && listed != mixed_dtype && precision(listed) == precision(value));
  };
  switch (relation) {
    case Relation::equal: return std::ranges::any_of(values, matches);
    case Relation::unequal: return std::ranges::none_of(values, matches);
    case Relation::less: return value < values[0];
    case Relation::at_most: return value <= values[0];
    case Relation::greater: return value > values[0];
    case Relation::at_least: break;
  }
  return value >= values[0];
}

bool Constraint::holds_everywhere(const Case& problem) const {
  return std::ranges::all_of(values_of(attribute, problem), [&](double value) { return permits(value, problem.op); });
}

bool Constraint::holds_somewhere(const Case& problem) const {
  return std::ranges::any_of(values_of(attribute, problem), [&](double value) { return permits(value, problem.op); });
}

Constraint parse_constraint(std::string_view text) {
  try {
    return parse_comparison(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in \"{}\": {}", text.substr(0, 80), error.what()));
  }
}

std::string constraint_text(const Constraint& constraint) {
  const std::span<const std::string_view> names = value_names(constraint.attribute);
  std::vector<std::string> values;
  for (const double value : constraint.values) {
    values.push_back(names.empty() ? fmt::format("{}", value) : std::string(names[static_cast<size_t>(value)]));
  }
  const std::string_view space = names.empty() ? " " : "";
  return fmt::format("{}{}{}{}{}{}", name_of(constraint.attribute),
                     constraint.modulus != 0 ? fmt::format(" % {}", constraint.modulus) : "", space,
                     name_of(constraint.relation), space, fmt::join(values, "|"));
}

}  // namespace kerncheck
