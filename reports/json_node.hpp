#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/errors.hpp"
#include "core/json.hpp"

namespace kerncheck {

/// What `read` gives. An InputError from it gets `place`, such as a file's name, in front.
template <class Read>
auto read_in(const std::string& place, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    if (place.empty()) throw;
    throw InputError(place + ": " + error.what());
  }
}

/// Far above any real figure, and low enough to stay finite in any unit.
constexpr double largest_amount = 1e100;

/// A place in a report, which may be absent or null, and then reads as empty. A value of the wrong type is an
/// InputError that names its whole path, such as `results[3].seconds.median`. The report must outlive it.
class JsonNode {
 public:
  explicit JsonNode(const Json& root) : value_(&root) {}

  [[nodiscard]] bool is_present() const { return value_ != nullptr; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] JsonNode operator[](std::string_view key) const;
  [[nodiscard]] JsonNode required(std::string_view key) const;
  [[nodiscard]] std::vector<JsonNode> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonNode>> members() const;

  /// Of one that is present.
  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool flag(bool if_absent = false) const;
  [[nodiscard]] int64_t count() const;
  [[nodiscard]] std::map<std::string, int64_t> counts() const;
  /// Also "nan", "inf" and "-inf".
  [[nodiscard]] std::optional<double> number() const;
  /// A time, a rate or a ratio: finite, and not negative.
  [[nodiscard]] std::optional<double> amount() const;
  [[nodiscard]] std::vector<Scalar> scalars() const;

  template <class Enum>
  [[nodiscard]] Enum name() const {
    return parse_name<Enum>(path_, text());
  }
  template <class Enum>
  [[nodiscard]] Enum name(Enum if_absent) const {
    return is_present() ? name<Enum>() : if_absent;
  }

  /// What a reader of whole objects, such as case_from_json, makes of it.
  template <class Read>
  [[nodiscard]] auto read_by(Read read) const {
    if (!is_present()) throw InputError("the key " + path_ + " is missing");
    return read_in(path_, [&] { return read(*value_); });
  }

 private:
  JsonNode(const Json* value, std::string path);

  const Json* value_;
  std::string path_;
};

}  // namespace kerncheck
