#include "reports/readable_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/plain_text.hpp"
#include "reports/terminal_text.hpp"

namespace kerncheck {
namespace {

void append_readable(std::string& text, const Json& value, size_t indent) {
  const auto is_flat = [](const Json& item) {
    return item.is_primitive() || (item.is_array() && std::ranges::all_of(item, &Json::is_number));
  };
  if (value.is_primitive() || value.empty() || (value.is_array() && std::ranges::all_of(value, is_flat))) {
    text += to_text(value);
    return;
  }
  text += value.is_array() ? '[' : '{';
  for (const auto& item : value.items()) {
    text += '\n' + std::string(indent + 1, ' ');
    if (value.is_object()) text += to_text(item.key()) + ": ";
    append_readable(text, item.value(), indent + 1);
    text += ',';
  }
  text.back() = '\n';
  text += std::string(indent, ' ') + (value.is_array() ? ']' : '}');
}

}  // namespace

std::string readable_json(const Json& value) {
  std::string text;
  append_readable(text, value, 0);
  // The escapes are JSON's own, so a reader gets the same text, and the file is safe to print.
  return without_runner_commands(visible(text)) + '\n';
}

}  // namespace kerncheck
