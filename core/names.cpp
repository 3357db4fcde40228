#include "core/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace kerncheck {
namespace {

size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + (std::tolower(static_cast<unsigned char>(letter)) == known[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void reject_unknown(std::string_view what, std::string_view text, std::span<const std::string_view> known) {
  const std::string start = excerpt(text);
  text = start;
  const auto distance = [&](std::string_view name) {
    const bool abbreviates = text.size() >= 3 && name.starts_with(text);
    return abbreviates ? 1 : edit_distance(text, name);
  };
  const std::string_view nearest = *std::ranges::min_element(known, {}, distance);
  const bool is_near = distance(nearest) <= std::max(text.size(), nearest.size()) / 2;
  throw InputError(fmt::format("unknown {} \"{}\"; {}expected one of: {}", what, text,
                               is_near ? fmt::format("did you mean \"{}\"? ", nearest) : "", fmt::join(known, ", ")));
}

}  // namespace kerncheck
