#include "reports/json_node.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/errors.hpp"

namespace kerncheck {

JsonNode::JsonNode(const Json* value, std::string path)
    : value_(value != nullptr && value->is_null() ? nullptr : value), path_(std::move(path)) {}

JsonNode JsonNode::operator[](std::string_view key) const {
  if (is_present() && !value_->is_object()) reject_value(path_, "an object", *value_);
  return {is_present() ? find_key(*value_, key) : nullptr, (path_.empty() ? "" : path_ + ".").append(key)};
}

JsonNode JsonNode::required(std::string_view key) const {
  JsonNode member = (*this)[key];
  if (!member.is_present()) throw InputError(fmt::format("the key {} is missing", member.path_));
  return member;
}

std::vector<JsonNode> JsonNode::items() const {
  std::vector<JsonNode> items;
  if (!is_present()) return items;
  if (!value_->is_array()) reject_value(path_, "a list", *value_);
  for (const Json& item : *value_) items.push_back({&item, fmt::format("{}[{}]", path_, items.size())});
  return items;
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  std::vector<std::pair<std::string, JsonNode>> members;
  if (!is_present()) return members;
  if (!value_->is_object()) reject_value(path_, "an object", *value_);
  for (const auto& member : value_->items())
    members.emplace_back(member.key(), JsonNode(&member.value(), path_ + "." + member.key()));
  return members;
}

std::string JsonNode::text() const { return is_present() ? read_string(*value_, path_) : ""; }

std::vector<std::string> JsonNode::texts() const {
  std::vector<std::string> texts;
  for (const JsonNode& item : items()) texts.push_back(item.text());
  return texts;
}

bool JsonNode::flag(bool if_absent) const { return is_present() ? read_bool(*value_, path_) : if_absent; }

int64_t JsonNode::count() const {
  // Far from any real count, and from overflow when those of all shards are added up.
  constexpr int64_t largest = int64_t{1} << 48;
  return is_present() ? read_integer(*value_, path_, 0, largest) : 0;
}

std::map<std::string, int64_t> JsonNode::counts() const {
  std::map<std::string, int64_t> counts;
  for (const auto& [name, member] : members()) counts[name] = member.count();
  return counts;
}

std::optional<double> JsonNode::number() const {
  if (!is_present()) return std::nullopt;
  if (value_->is_number()) return value_->get<double>();
  if (*value_ != "nan" && *value_ != "inf" && *value_ != "-inf") reject_value(path_, "a number", *value_);
  return read_scalar(*value_, path_).real();
}

std::optional<double> JsonNode::amount() const {
  const std::optional<double> value = number();
  if (value && !(*value >= 0 && *value < largest_amount)) reject_value(path_, "a finite number, 0 or more", *value_);
  return value;
}

std::vector<Scalar> JsonNode::scalars() const {
  std::vector<Scalar> values;
  for (const JsonNode& item : items())
    values.push_back(item.is_present() ? read_scalar(item.json(), item.path_) : Scalar(NAN));
  return values;
}

}  // namespace kerncheck
