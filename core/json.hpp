#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "core/dims.hpp"
#include "core/dtype.hpp"

// Typed access to JSON that people wrote. Each reader throws an InputError that names `key`.
namespace kerncheck {

using Json = nlohmann::ordered_json;

/// Also refuses repeated keys and absurd nesting.
Json parse_json(std::string_view text);

/// Compact JSON text; bytes that are not UTF-8 are replaced.
std::string to_text(const Json& value, int indent = -1);

[[noreturn]] void reject_value(std::string_view key, std::string_view expected, const Json& value);

/// Requires an object with none but `known` keys.
void check_keys(const Json& object, std::string_view what, std::span<const std::string_view> known);

/// Null if the object lacks the key.
const Json* find_key(const Json& object, std::string_view key);
const Json& required_key(const Json& object, std::string_view key);

bool read_bool(const Json& value, std::string_view key);
std::string read_string(const Json& value, std::string_view key);
int64_t read_integer(const Json& value, std::string_view key, int64_t lowest, int64_t highest);
Dims read_integers(const Json& value, std::string_view key, int64_t lowest, int64_t highest);
/// A number, "nan", "inf" or "-inf", or [re, im] of those.
Scalar read_scalar(const Json& value, std::string_view key);

template <class Enum>
Enum read_name(const Json& value, std::string_view key) {
  return parse_name<Enum>(key, read_string(value, key));
}

/// If the object has the key, sets `field` to what `read` makes of it.
void read_optional(const Json& object, std::string_view key, auto& field, auto read) {
  if (const Json* value = find_key(object, key)) field = read(*value, key);
}

/// JSON has no NaN or infinity, so those become the strings that read_scalar takes.
Json number_to_json(double value);
Json scalar_to_json(Scalar value, bool as_pair);

}  // namespace kerncheck
