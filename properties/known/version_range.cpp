#include "properties/known/version_range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "core/errors.hpp"
#include "core/text_file.hpp"
#include "ops/constraint.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Takes `1.2.3` off the front of the text.
std::vector<uint64_t> take_version_numbers(std::string_view& text) {
  std::vector<uint64_t> numbers;
  while (numbers.empty() || text.starts_with('.')) {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin() + (numbers.empty() ? 0 : 1), text.end(), number);
    if (error != std::errc{}) break;
    numbers.push_back(number);
    text = {end, text.end()};
  }
  return numbers;
}

}  // namespace

bool is_in_version_range(std::string_view version, std::string_view range) {
  // Whether each takes a version below, at and above its bound.
  static const std::map<std::string_view, std::array<bool, 3>> relations{
      {"", {false, true, false}},  {"=", {false, true, false}}, {"==", {false, true, false}},
      {"!=", {true, false, true}}, {"<", {true, false, false}}, {"<=", {true, true, false}},
      {">", {false, false, true}}, {">=", {false, true, true}}};
  version.remove_prefix(std::min(version.size(), version.find_first_of(decimal_digits)));
  const std::vector<uint64_t> numbers = take_version_numbers(version);
  bool is_inside = !numbers.empty();
  for (std::string_view term : split_trimmed(range, ',')) {
    const auto relation = relations.find(term.substr(0, term.find_first_not_of("<>=!")));
    term.remove_prefix(std::min(term.size(), term.find_first_not_of("<>=! ")));
    const std::vector<uint64_t> bound = take_version_numbers(term);
    if (relation == relations.end() || bound.empty() || !term.empty())
      throw InputError(fmt::format(R"(a range of versions must be like ">=2.6, <3", not "{}")", range));
    std::vector<uint64_t> own = numbers;
    own.resize(bound.size());
    is_inside &= relation->second[(own >= bound ? 1 : 0) + (own > bound ? 1 : 0)];
  }
  return is_inside;
}

}  // namespace kerncheck
