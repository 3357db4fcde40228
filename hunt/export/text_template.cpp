#include "hunt/export/text_template.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace kerncheck {
namespace {

bool condition_holds(std::string_view condition, const Json& facts) {
  return std::ranges::all_of(split_trimmed(condition, ' '), [&](std::string_view term) {
    return std::ranges::any_of(split_trimmed(term, '|'), [&](std::string_view name) {
      const Json& fact = facts.at(std::string(name.substr(name.find_first_not_of('!'))));
      const bool is_false = fact.is_string() ? fact.get<std::string>().empty() : fact == false;
      return is_false == name.starts_with('!');
    });
  });
}

void add_filled_line(std::string& result, std::string_view line, const Json& facts) {
  const std::string_view indent = line.substr(0, line.find_first_not_of(' '));
  for (result += take_until(line, "${"); !line.empty(); result += take_until(line, "${")) {
    const Json& fact = facts.at(std::string(take_until(line, "}")));
    for (const char letter : fact.is_string() ? fact.get<std::string>() : fact.dump()) {
      if (result.ends_with('\n') && letter != '\n') result += indent;
      result += letter;
    }
  }
  result += '\n';
}

void add_filled_lines(std::string& result, std::string_view text, const Json& facts) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const std::string_view head = line.starts_with('[') ? take_until(line, "]").substr(1) : "";
    if (head.starts_with("each ")) {
      const std::string_view block = take_until(text, "[end]\n");
      for (const Json& item : facts.at(std::string(head.substr(5)))) {
        Json all = facts;
        all.update(item);
        add_filled_lines(result, block, all);
      }
    } else if (head.starts_with("if ")) {
      const std::string_view block = take_until(text, "[end]\n");
      if (condition_holds(head.substr(3), facts)) add_filled_lines(result, block, facts);
    } else if (head.empty() || condition_holds(head, facts)) {
      add_filled_line(result, line.substr(head.empty() || line.empty() ? 0 : 1), facts);
    }
  }
}

}  // namespace

std::string filled_in(std::string_view text, const Json& facts) {
  std::string result;
  add_filled_lines(result, std::string(text.substr(text.starts_with('\n') ? 1 : 0)) + '\n', facts);
  if (!result.empty()) result.pop_back();
  return result;
}

std::vector<std::string_view> wrapped(std::string_view text, std::string_view separator, size_t width) {
  std::vector<std::string_view> lines;
  while (text.size() > width) {
    size_t end = text.rfind(separator, width);
    if (end == std::string_view::npos) end = text.find(separator);
    if (end == std::string_view::npos) break;
    lines.push_back(text.substr(0, end + separator.size() - 1));
    text.remove_prefix(end + separator.size());
  }
  lines.push_back(text);
  return lines;
}

}  // namespace kerncheck
