#include "reports/records/settings.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/names.hpp"
#include "core/text.hpp"

namespace kerncheck {
namespace {

/// A shorter value, such as 1 or off, is in most texts by chance. It is known only after its name.
constexpr size_t shortest_hidden_value = 4;
/// A message that was cut off may end in the start of a value.
constexpr size_t shortest_hidden_start = 8;

/// Whatever lies under these keys is a backend's own words.
constexpr auto free_text_keys =
    name_list("message", "route", "routes", "plan", "device", "versions", "backend_name", "backend_output", "reason",
              "stopped_because", "unsupported_reasons", "warnings", "statistics");

/// The value, and the parts that may be quoted alone: its lines, and the entries of a search path.
std::vector<std::string_view> quotable_parts(std::string_view name, std::string_view value) {
  std::vector<std::string_view> parts =
      split_trimmed(value, name.ends_with("PATH") || name == "LD_PRELOAD" ? ':' : '\n');
  parts.push_back(value);
  std::erase_if(parts, [](std::string_view part) { return part.size() < shortest_hidden_value; });
  return parts;
}

}  // namespace

std::string shown_setting(std::string_view setting) {
  const std::string_view name = setting.substr(0, setting.find('='));
  return std::string(name.starts_with("KERNCHECK_") || name == "CUDA_VISIBLE_DEVICES" ? setting : name);
}

std::vector<std::string> shown_settings(std::vector<std::string> settings) {
  std::ranges::transform(settings, settings.begin(), shown_setting);
  return settings;
}

Redaction::Redaction(const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    const std::string name = shown_setting(setting);
    if (setting.size() <= name.size() + 1) continue;
    const std::string_view value = std::string_view(setting).substr(name.size() + 1);
    const std::string variable = "$" + name;
    if (value.size() < shortest_hidden_value) spellings_.push_back({setting, (name + '=').append(variable)});
    for (const std::string_view part : quotable_parts(name, value)) {
      spellings_.push_back({std::string(part), variable});
      // As most languages print a string that has quotes or backslashes in it.
      const std::string quoted = to_text(part);
      spellings_.push_back({quoted.substr(1, quoted.size() - 2), variable});
    }
  }
  std::ranges::stable_sort(spellings_, std::greater<>(), [](const Spelling& one) { return one.text.size(); });
}

std::string Redaction::of(std::string_view text, size_t first) const {
  std::string shown;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const auto found = std::ranges::find_if(spellings_, [&](const Spelling& one) {
      return rest.starts_with(one.text) || (rest.size() >= shortest_hidden_start && one.text.starts_with(rest));
    });
    at += found == spellings_.end() ? 1 : found->text.size();
    if (at > first) shown += found == spellings_.end() ? rest.substr(0, 1) : std::string_view(found->replacement);
  }
  return shown;
}

void Redaction::apply_to(Json& value, bool is_free_text) const {
  if (is_empty()) return;
  if (value.is_string() && is_free_text) value = of(value.get_ref<const std::string&>());
  if (value.is_array()) {
    for (Json& item : value) apply_to(item, is_free_text);
  }
  if (!value.is_object()) return;
  Json changed = Json::object();
  for (const auto& member : value.items()) {
    const std::string& key = member.key();
    apply_to(member.value(), is_free_text || std::ranges::count(free_text_keys, key) != 0);
    changed[is_free_text ? of(key) : key] = std::move(member.value());
  }
  value = std::move(changed);
}

}  // namespace kerncheck
