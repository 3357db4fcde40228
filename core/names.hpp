#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerncheck {

// An enum gets its public spellings from an overload `names_of(Enum)`, which lists them in declaration order.

template <class... Text>
constexpr auto name_list(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

/// The same names, in a place that a span can point to.
template <class Enum>
inline constexpr auto names_in = names_of(Enum{});
template <>
inline constexpr auto names_in<bool> = name_list("false", "true");

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(Enum{})[static_cast<size_t>(value)];
}

template <class Enum>
constexpr auto all_of_enum() {
  std::array<Enum, names_of(Enum{}).size()> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

/// Throws an InputError about `what` that suggests the nearest of `known`, or lists them all.
[[noreturn]] void reject_unknown(std::string_view what, std::string_view text, std::span<const std::string_view> known);

template <class Enum>
Enum parse_name(std::string_view what, std::string_view text) {
  for (const Enum value : all_of_enum<Enum>()) {
    if (name_of(value) == text) return value;
  }
  reject_unknown(what, text, names_of(Enum{}));
}

}  // namespace kerncheck
