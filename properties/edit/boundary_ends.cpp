#include "properties/edit/boundary_ends.hpp"

#include <algorithm>

#include "backends/worker/arena_layout.hpp"
#include "ops/geometry.hpp"
#include "properties/edit/case_edit.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

std::optional<Case> with_more(const Case& problem, Attribute size, int64_t more) {
  return edited(problem, [&](Draft& draft) {
    draft.remap(size,
                [&](size_t position, double old) { return position == 0 ? old + static_cast<double>(more) : old; });
  });
}

std::optional<Case> by_offset(const Case& problem, Role role, int64_t reads_past_end) {
  const int64_t size = size_of(dtype_of(problem, role));
  const int64_t bytes = readable_bytes(problem, role, reads_past_end);
  const int64_t offset = problem.storage[role].offset + (next_base(bytes) - bytes) / size;
  return edited(problem, [&](Draft& draft) { draft.set_offset(role, offset % (base_alignment / size)); });
}

/// A tensor's bytes grow evenly with a size, in steps of 1, or of the size itself where groups must divide it.
std::optional<Case> by_growth(const Case& problem, Role role, Attribute size, int64_t reads_past_end) {
  const Numbers values = values_of(size, problem);
  if (values.empty()) return std::nullopt;
  const int64_t bytes = readable_bytes(problem, role, reads_past_end);
  for (const auto step : {int64_t{1}, static_cast<int64_t>(values[0])}) {
    const std::optional<Case> next = with_more(problem, size, step);
    const int64_t gain = next ? readable_bytes(*next, role, reads_past_end) - bytes : 0;
    for (int64_t steps = 1; gain > 0 && steps < base_alignment; ++steps) {
      if ((bytes + steps * gain) % base_alignment != 0) continue;
      std::optional<Case> grown = with_more(problem, size, steps * step);
      if (grown && ends_on_boundary(*grown, role, reads_past_end)) return grown;
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Case> ending_on_boundary(const Case& problem, Role role, size_t way, int64_t reads_past_end) {
  const std::vector<Attribute> sizes = strategy_of(problem.op).drawing.main_sizes(problem.op);
  if (way > sizes.size() || std::ranges::count(roles_of(problem), role) == 0 ||
      ends_on_boundary(problem, role, reads_past_end))
    return std::nullopt;
  const std::optional<Case> result =
      way == 0 ? by_offset(problem, role, reads_past_end) : by_growth(problem, role, sizes[way - 1], reads_past_end);
  const bool is_good =
      result && ends_on_boundary(*result, role, reads_past_end) && stays_affordable(work_of(*result), work_of(problem));
  return is_good ? result : std::nullopt;
}

}  // namespace kerncheck
