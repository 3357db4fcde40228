#include "properties/edit/case_edit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/worker/sparse_strides.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {

Draft::Draft(const Case& original) : problem(original) {
  problem.name.clear();
  for (const Role role : roles_of(original)) {
    Dims& strides = problem.storage[role].strides;
    if (!strides.empty()) patterns[role] = StridePattern::of(shape_of(original, role), strides);
    strides.clear();
  }
}

void Draft::remap(Attribute attribute, const std::function<double(size_t, double)>& change) {
  if (attribute == Attribute::contiguous || attribute == Attribute::broadcast) {
    for (std::optional<StridePattern>& pattern : patterns.items) {
      if (attribute == Attribute::contiguous) pattern.reset();
      if (pattern) std::ranges::replace(pattern->gaps, StridePattern::broadcast, 0);
    }
    return;
  }
  // A void case may be one that the getters cannot read.
  if (is_void) return;
  // Only the finished case has strides.
  const std::optional<Case> whole = is_of_strides(attribute, problem.op) ? finish() : std::nullopt;
  if (whole) problem = *whole;
  const Numbers values = values_of(attribute, problem);
  for (size_t position = 0; position < values.size(); ++position) {
    const double value = change(position, values[position]);
    if (value != values[position] && !std::isnan(value)) is_void |= !set_value(attribute, problem, position, value);
  }
  if (whole && !is_void) *this = Draft(problem);
}

void Draft::set(Attribute attribute, double value) {
  remap(attribute, [&](size_t /*position*/, double /*old*/) { return value; });
}

void Draft::drop_axis(size_t axis) {
  const size_t rank = rank_of(problem);
  is_void |= rank == 1 || axis >= rank;
  is_void = is_void || !family_of(problem.op).drop_axis(problem, axis);
  if (is_void) return;
  for (const Role role : {Role::x, Role::w, Role::y}) {
    std::optional<StridePattern>& pattern = patterns[role];
    if (pattern && pattern->gaps.size() + axis >= rank) pattern->drop_axis(pattern->gaps.size() + axis - rank);
  }
}

void Draft::add_leading_axis() {
  const size_t rank = rank_of(problem);
  is_void = is_void || !family_of(problem.op).add_leading_axis(problem);
  if (is_void) return;
  for (const Role role : {Role::x, Role::w, Role::y}) {
    std::optional<StridePattern>& pattern = patterns[role];
    if (pattern && pattern->gaps.size() >= rank) pattern->add_axis(pattern->gaps.size() - rank);
  }
}

void Draft::retype(const std::function<DType(DType)>& change) {
  for (const Role role : roles_of(problem)) {
    if (!has_own_dtype(role)) continue;
    DType& dtype = problem.storage[role].dtype;
    dtype = family_of(problem.op).dtype_is_precision() ? with_precision(dtype, change(dtype)) : change(dtype);
  }
}

void Draft::narrow_vast_gaps() {
  for (std::optional<StridePattern>& pattern : patterns.items) {
    if (pattern)
      std::ranges::replace_if(
          pattern->gaps, [](int64_t gap) { return gap >= StridePattern::least_vast; }, 1);
  }
}

void Draft::set_offset(Role role, int64_t offset) { is_void |= !kerncheck::set_offset(problem, role, offset); }

std::optional<Case> Draft::finish() const {
  if (is_void) return std::nullopt;
  Case result = problem;
  if (!family_of(result.op).mend(result) || !is_valid(result)) return std::nullopt;
  bool has_strides = false;
  for (const Role role : roles_of(result)) {
    std::optional<StridePattern> pattern = patterns[has_one_view(result) ? Role::x : role];
    if (!pattern) continue;
    // A setter may have given the tensor other leading axes.
    const Dims shape = shape_of(result, role);
    while (pattern->gaps.size() > shape.size()) pattern->drop_axis(0);
    while (pattern->gaps.size() < shape.size()) pattern->add_axis(0);
    Dims strides = pattern->strides_for(shape);
    if (strides == default_strides(result, role)) continue;
    result.storage[role].strides = std::move(strides);
    has_strides = true;
  }
  return !has_strides || is_valid(result) ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Case> edited(const Case& problem, const Edit& edit) {
  Draft draft(problem);
  edit(draft);
  std::optional<Case> result = draft.finish();
  const bool is_same = result && result->op == problem.op && result->parameters == problem.parameters &&
                       result->storage == problem.storage;
  return is_same ? std::nullopt : result;
}

Edit setting(Attribute attribute, double value) {
  return [=](Draft& draft) { draft.set(attribute, value); };
}

double work_of(const Case& problem) {
  double work = operation_count(problem);
  const std::optional<Case> closed = with_gaps_closed(problem);
  const Case& stored = closed ? *closed : problem;
  for (const Role role : roles_of(stored))
    work = std::max(work, static_cast<double>(spanned_elements(shape_of(stored, role), strides_of(stored, role))));
  return work;
}

size_t rank_of(const Case& problem) { return static_cast<size_t>(values_of(Attribute::rank, problem)[0]); }

}  // namespace kerncheck
