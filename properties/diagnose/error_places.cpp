#include "properties/diagnose/error_places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "ops/geometry.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// As an index into a NumPy array.
std::string slice_text(const std::set<int64_t>& hit, int64_t extent) {
  const int64_t first = *hit.begin();
  const int64_t last = *hit.rbegin();
  if (std::ssize(hit) == extent) return ":";
  if (first == last) return std::to_string(first);
  int64_t step = 0;
  for (const int64_t index : hit) step = std::gcd(step, index - first);
  constexpr size_t most_listed = 4;
  if (hit.size() <= most_listed && last - first >= std::ssize(hit)) return fmt::format("[{}]", fmt::join(hit, ","));
  return step > 1 ? fmt::format("{}:{}:{}", first, last + 1, step) : fmt::format("{}:{}", first, last + 1);
}

}  // namespace

std::string error_places(const FailingTrial& failing) {
  const std::vector<int64_t>& wrong = failing.failure().wrong;
  if (wrong.empty()) return "";
  const Role role = output_role(failing.problem().op);
  const Dims shape = shape_of(failing.problem(), role);
  const int64_t count = element_count(shape);
  if (std::ssize(wrong) == count) return count == 1 ? "the only element" : fmt::format("all {} elements", count);

  std::vector<std::set<int64_t>> hit(shape.size());
  bool is_on_border = true;
  for (const int64_t index : wrong) {
    const Dims at = coordinates_of(index, shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) hit[axis].insert(at[axis]);
    is_on_border = is_on_border && strategy_of(failing.problem().op).explaining.is_on_border(shape, at);
  }
  std::vector<std::string> slices;
  for (size_t axis = 0; axis < shape.size(); ++axis) slices.push_back(slice_text(hit[axis], shape[axis]));
  const bool is_everywhere = std::ranges::count(slices, ":") == std::ssize(slices);
  return fmt::format("{} of {} elements, {}{}", wrong.size(), count,
                     is_everywhere ? fmt::format("spread over {}", name_of(role))
                                   : fmt::format("within {}[{}]", name_of(role), fmt::join(slices, ", ")),
                     is_on_border && wrong.size() > 1 ? ", all on its border" : "");
}

}  // namespace kerncheck
