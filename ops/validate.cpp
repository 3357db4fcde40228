#include "ops/validate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/limits.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr auto element_limit = static_cast<double>(most_tensor_elements);

void validate_strides(const Case& problem, Role role) {
  const Dims& strides = problem.storage[role].strides;
  if (strides.empty()) return;
  const Dims shape = shape_of(problem, role);
  require(strides.size() == shape.size(), "strides of {} has {} entries, but its shape [{}] has {}",
          tensor_name(problem, role), strides.size(), fmt::join(shape, ", "), shape.size());
  double span = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    span += static_cast<double>(std::max<int64_t>(0, shape[i] - 1)) * static_cast<double>(strides[i]);
  }
  require(span <= element_limit, "strides of {} spread it over more than 2^48 elements", tensor_name(problem, role));
  const bool written = role == output_role(problem.op) || is_in_place(problem);
  require(!written || !is_broadcast(shape, strides), "strides of {} has a 0, which only a tensor that is read may have",
          tensor_name(problem, role));
  require(!overlaps_itself(shape, strides), "strides of {} [{}] make elements of its shape [{}] overlap",
          tensor_name(problem, role), fmt::join(strides, ", "), fmt::join(shape, ", "));
}

}  // namespace

double elements_but_for_empty_axes(const Dims& shape) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(std::max<int64_t>(1, extent));
  return count;
}

void validate_size(std::string_view what, const Dims& shape) {
  require(elements_but_for_empty_axes(shape) <= element_limit, "{} [{}] has more than 2^48 elements", what,
          fmt::join(shape, ", "));
}

void validate(const Case& problem) {
  family_of(problem.op).validate(problem);
  for (const Role role : roles_of(problem)) {
    validate_strides(problem, role);
    require(problem.storage[role].offset <= largest_extent, "offset of {} is over the limit of 2^40",
            tensor_name(problem, role));
  }
}

bool is_valid(const Case& problem) {
  try {
    validate(problem);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace kerncheck
