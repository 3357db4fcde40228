#include "properties/diagnose/smaller_cases.hpp"

#include <algorithm>
#include <cmath>

#include "ops/geometry.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

double storage_cost(const Case& problem, Role role) {
  using enum DType;
  constexpr EnumTable<DType, int> dtype_costs{{{f16, 4},
                                               {bf16, 5},
                                               {f32, 0},
                                               {f64, 1},
                                               {c32, 9},
                                               {c64, 2},
                                               {c128, 3},
                                               {i8, 6},
                                               {u8, 7},
                                               {i32, 8},
                                               {f8e4m3, 10},
                                               {f8e5m2, 11}}};
  const Storage& storage = problem.storage[role];
  const double cost = (has_own_dtype(role) ? dtype_costs[storage.dtype] : 0) + amount_cost(storage.offset);
  if (storage.strides.empty()) return cost;
  const Dims shape = shape_of(problem, role);
  const StridePattern pattern = StridePattern::of(shape, storage.strides);
  double oddness = feature_cost + (std::ranges::is_sorted(pattern.order) ? 0 : 0.1);
  for (const int64_t gap : pattern.gaps) oddness += gap == StridePattern::broadcast ? 1.5 : size_cost(gap + 1, 0.5);
  return cost + oddness;
}

void add_feature_removals(std::vector<Edit>& edits, const Case& problem) {
  const ShrinkStrategy& shrinking = strategy_of(problem.op).shrinking;
  const Settings defaults = feature_defaults(problem.op);
  edits.emplace_back([=](Draft& draft) {
    for (const auto& [attribute, value] : defaults) draft.set(attribute, value);
  });
  for (const auto& [attribute, value] : defaults) edits.push_back(setting(attribute, value));
  edits.emplace_back(&Draft::narrow_vast_gaps);
  for (const auto& [attribute, value] : shrinking.plainer_values()) edits.push_back(setting(attribute, value));
  for (size_t axis = 0; axis < rank_of(problem); ++axis)
    edits.emplace_back([=](Draft& draft) { draft.drop_axis(axis); });
}

void add_dtype_edits(std::vector<Edit>& edits, const Case& problem) {
  using enum DType;
  for (const DType dtype : {f32, f64, c64, c128, f16, bf16, i8}) {
    edits.emplace_back([=](Draft& draft) { draft.retype([=](DType /*old*/) { return dtype; }); });
  }
  edits.emplace_back([](Draft& draft) { draft.retype([](DType old) { return with_precision(old, f32); }); });
  for (const Role role : roles_of(problem)) {
    if (!has_own_dtype(role)) continue;
    for (const DType dtype : {f32, f64, c64, f16, i8})
      edits.emplace_back([=](Draft& draft) { draft.problem.storage[role].dtype = dtype; });
  }
}

/// Lowers the last offset of a vast axis to each power of two, which is where such faults begin.
void add_vast_gap_edits(std::vector<Edit>& edits, const Case& problem, Role role) {
  const Dims shape = shape_of(problem, role);
  const Dims strides = strides_of(problem, role);
  const int64_t span = spanned_elements(shape, strides);
  const StridePattern pattern = StridePattern::of(shape, strides);
  for (const int64_t axis : pattern.order) {
    if (pattern.gaps[axis] < StridePattern::least_vast) continue;
    for (int64_t reach = StridePattern::least_vast; reach < span; reach *= 2) {
      edits.emplace_back([=](Draft& draft) {
        if (draft.patterns[role]) draft.patterns[role]->gaps[axis] = reach;
      });
    }
  }
}

/// Lowers each size to 1 and leaves the strides as they are. Axes in an odd order then give way to a gap.
void add_slices(std::vector<Edit>& edits, const Case& problem) {
  if (values_of(Attribute::contiguous, problem)[0] != 0) return;
  for (const SizeLever& lever : strategy_of(problem.op).shrinking.levers(problem)) {
    if (lever.is_step || lever.value <= 1) continue;
    edits.emplace_back([=](Draft& draft) {
      const std::optional<Case> before = draft.finish();
      lever.to(1)(draft);
      const std::optional<Case> after = draft.finish();
      for (const Role role : roles_of(problem)) {
        if (!before || !after || !draft.patterns[role]) continue;
        const Dims shape = shape_of(*after, role);
        StridePattern& pattern = draft.patterns[role].emplace(StridePattern::of(shape, strides_of(*before, role)));
        for (size_t axis = 0; axis < shape.size(); ++axis) pattern.gaps[axis] *= shape[axis] == 1 ? 0 : 1;
      }
    });
  }
}

void add_storage_edits(std::vector<Edit>& edits, const Case& problem) {
  add_lowerings(edits, problem, Attribute::offset, 0);
  for (const Role role : roles_of(problem)) {
    if (problem.storage[role].strides.empty()) continue;
    const auto changing = [role](auto change) {
      return [=](Draft& draft) {
        if (draft.patterns[role]) change(*draft.patterns[role]);
      };
    };
    edits.emplace_back([=](Draft& draft) { draft.patterns[role].reset(); });
    edits.emplace_back(changing([](StridePattern& pattern) { std::ranges::sort(pattern.order); }));
    for (size_t axis = 0; axis < problem.storage[role].strides.size(); ++axis) {
      for (const int64_t gap : {0, 1})
        edits.emplace_back(changing([=](StridePattern& pattern) { pattern.gaps[axis] = gap; }));
    }
    add_vast_gap_edits(edits, problem, role);
  }
  add_slices(edits, problem);
}

}  // namespace

Settings feature_defaults(Op op) {
  Settings defaults = strategy_of(op).shrinking.defaults(op);
  defaults.insert(defaults.begin(), {{Attribute::contiguous, 1}, {Attribute::offset, 0}});
  return defaults;
}

double size_cost(int64_t size, double weight) {
  return size == 0 ? 2 * feature_cost : weight * std::log2(static_cast<double>(size));
}

double amount_cost(int64_t amount, double weight) {
  return amount == 0 ? 0 : feature_cost + weight + size_cost(std::abs(amount), 1);
}

double complexity(const Case& problem) {
  double cost =
      (feature_cost + 2) * static_cast<double>(rank_of(problem)) + (common_dtype(problem) ? 0 : 3 * feature_cost);
  for (const Role role : roles_of(problem)) cost += storage_cost(problem, role);
  return cost + strategy_of(problem.op).shrinking.complexity(problem);
}

Edit setting_at(Attribute attribute, size_t position, int64_t value) {
  return [=](Draft& draft) {
    draft.remap(attribute, [&](size_t at, double old) { return at == position ? static_cast<double>(value) : old; });
  };
}

Edit both(Edit first, Edit second) {
  return [first = std::move(first), second = std::move(second)](Draft& draft) {
    first(draft);
    second(draft);
  };
}

std::set<int64_t> sizes_below(int64_t size, int64_t least) {
  std::set<int64_t> sizes{least, least + 1, least + 2};
  for (int64_t power = 1; power < size; power *= 2)
    sizes.insert({power, power + 1, size - power, size - size / (2 * power)});
  for (const int64_t factor : {3, 5, 7}) sizes.insert(size / factor);
  sizes.insert({7, 11, 13, 19, 37, 67, 131, largest_prime_factor(size),
                size / std::max<int64_t>(1, largest_prime_factor(size))});
  erase_if(sizes, [&](int64_t value) { return value < least || value >= size; });
  return sizes;
}

void add_lowerings(std::vector<Edit>& edits, const Case& problem, Attribute attribute, int64_t least) {
  const Numbers values = values_of(attribute, problem);
  for (size_t position = 0; position < values.size(); ++position) {
    const auto value = static_cast<int64_t>(values[position]);
    const int64_t sign = value < 0 ? -1 : 1;
    if (value < least) edits.push_back(setting_at(attribute, position, std::max<int64_t>(1, least)));
    for (const int64_t size : sizes_below(std::abs(value), least))
      edits.push_back(setting_at(attribute, position, sign * size));
  }
}

std::vector<Edit> shrinking_edits(const Case& problem) {
  std::vector<Edit> edits;
  // Sizes first for a large case: every later step is then quick.
  constexpr double large_work = 1e6;
  const bool is_large = operation_count(problem) > large_work;
  const auto add_sizes = [&] { strategy_of(problem.op).shrinking.add_size_edits(edits, problem); };
  if (is_large) add_sizes();
  add_feature_removals(edits, problem);
  add_dtype_edits(edits, problem);
  if (!is_large) add_sizes();
  add_storage_edits(edits, problem);
  return edits;
}

std::vector<Case> smaller_cases(const Case& problem) {
  const double limit = complexity(problem) - 1e-9;
  std::vector<Case> cases;
  for (const Edit& edit : shrinking_edits(problem)) {
    std::optional<Case> smaller = edited(problem, edit);
    if (smaller && complexity(*smaller) < limit && std::ranges::count(cases, *smaller) == 0)
      cases.push_back(std::move(*smaller));
  }
  return cases;
}

}  // namespace kerncheck
