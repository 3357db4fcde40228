#include "reports/private_values.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/fingerprint.hpp"
#include "reports/plain_text.hpp"
#include "reports/records/settings.hpp"
#include "reports/replay_line.hpp"

namespace kerncheck {
namespace {

bool is_shown_whole(const std::string& setting) { return shown_setting(setting) == setting; }

/// Where a setting starts in a word of a command line, or npos.
size_t setting_start(const std::vector<std::string>& words, size_t index) {
  // Also a mistyped option, such as --backend_env or --env.
  const auto is_option = [](std::string_view word) { return word.starts_with('-') && word.ends_with("env"); };
  const auto is_setting = [](std::string_view word) {
    const size_t end = word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return end > 0 && end < word.size() && word[end] == '=';
  };
  const std::string_view word = words[index];
  const size_t equals = word.find('=');
  if (equals == std::string::npos) return equals;
  if (is_option(word.substr(0, equals))) return equals + 1;
  if (index == 0) return std::string::npos;
  const std::string& before = words[index - 1];
  // As in `--backend-env A=1 B=2`, where the second lacks its option.
  const bool is_stray = is_setting(word) && setting_start(words, index - 1) != std::string::npos;
  return is_option(before) || is_stray ? 0 : std::string::npos;
}

/// The reverse of shell_word, for a line of such words.
std::vector<std::string> words_of_command(std::string_view line) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\'') {
      is_quoted = !is_quoted;
    } else if (line[i] == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      if (line[i] == '\\' && !is_quoted && i + 1 < line.size()) ++i;
      words.back() += line[i];
    }
  }
  return words;
}

bool is_command_line(const std::string& key, const Json& value) {
  return (key == "command" || key == "replay") && value.is_string();
}

/// A list of the wrong type gives none, and is left for the reader to refuse.
std::vector<std::string> settings_under(const std::string& key, const Json& value) {
  std::vector<std::string> settings;
  if (key == "backend_env" && value.is_array() && std::ranges::all_of(value, &Json::is_string)) value.get_to(settings);
  return is_command_line(key, value) ? settings_among(words_of_command(value.get<std::string>())) : settings;
}

void collect_private_settings(const Json& value, std::vector<std::string>& found) {
  if (value.is_array()) {
    for (const Json& item : value) collect_private_settings(item, found);
  }
  if (!value.is_object()) return;
  for (const auto& member : value.items()) {
    for (const std::string& setting : settings_under(member.key(), member.value())) {
      if (!is_shown_whole(setting) && std::ranges::count(found, setting) == 0) found.push_back(setting);
    }
    collect_private_settings(member.value(), found);
  }
}

void keep_only_names(Json& value) {
  if (!value.is_structured()) return;
  for (Json& item : value) keep_only_names(item);
  if (!value.is_object()) return;
  std::string digest;
  for (const auto& member : value.items()) {
    const std::vector<std::string> settings = settings_under(member.key(), member.value());
    if (std::ranges::all_of(settings, is_shown_whole)) continue;
    if (is_command_line(member.key(), member.value())) {
      member.value() = shown_command(words_of_command(member.value().get<std::string>()));
    } else {
      digest = digest_of_values(settings);
      member.value() = shown_settings(settings);
    }
  }
  if (!digest.empty()) value["backend_env_digest"] = digest;
}

}  // namespace

std::vector<std::string> settings_among(const std::vector<std::string>& words) {
  std::vector<std::string> settings;
  for (size_t i = 0; i < words.size(); ++i) {
    if (const size_t start = setting_start(words, i); start != std::string::npos)
      settings.push_back(words[i].substr(start));
  }
  return settings;
}

std::string shown_command(const std::vector<std::string>& words) {
  std::vector<std::string> shown;
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t start = std::min(words[i].size(), setting_start(words, i));
    shown.push_back(shell_word(words[i].substr(0, start) + shown_setting(words[i].substr(start))));
  }
  return joined(shown, " ");
}

std::string digest_of_values(std::vector<std::string> settings) {
  constexpr size_t digits = 3;
  std::erase_if(settings, is_shown_whole);
  if (settings.empty()) return "";
  // Hashed twice, as the last byte of a text reaches few of the digits.
  return fingerprint_of(fingerprint_of(joined(settings, "\n"))).substr(0, digits);
}

std::optional<Json> without_private_values(const Json& report) {
  std::vector<std::string> settings;
  collect_private_settings(report, settings);
  if (settings.empty()) return std::nullopt;
  Json cleaned = report;
  keep_only_names(cleaned);
  Redaction(settings).apply_to(cleaned);
  return cleaned;
}

}  // namespace kerncheck
