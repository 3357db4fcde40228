#include "properties/diagnose/smaller_cases.hpp"

#include <algorithm>
#include <set>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

using Edits = std::vector<Edit>;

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

/// Smaller values to try, rising: the least, those around the widths where faults begin, and ever nearer ones.
std::set<int64_t> sizes_below(int64_t size, int64_t least) {
  std::set<int64_t> sizes{least, least + 1, least + 2};
  for (int64_t power = 1; power < size; power *= 2)
    sizes.insert({power, power + 1, size - power, size - size / (2 * power)});
  for (const int64_t factor : {3, 5, 7}) sizes.insert(size / factor);
  sizes.insert({7, 11, 13, 19, 37, 67, 131, largest_prime_factor(size),
                size / std::max<int64_t>(1, largest_prime_factor(size))});
  std::erase_if(sizes, [&](int64_t value) { return value < least || value >= size; });
  return sizes;
}

void add_lowerings(Edits& edits, const Case& problem, Attribute attribute, int64_t least) {
  const std::vector<double> values = values_of(attribute, problem);
  for (size_t position = 0; position < values.size(); ++position) {
    const auto value = static_cast<int64_t>(values[position]);
    const int64_t sign = value < 0 ? -1 : 1;
    if (value < least) edits.push_back(setting_at(attribute, position, std::max<int64_t>(1, least)));
    for (const int64_t size : sizes_below(std::abs(value), least))
      edits.push_back(setting_at(attribute, position, sign * size));
  }
}

void add_feature_removals(Edits& edits, const Case& problem) {
  using enum Attribute;
  const double usual_direction = problem.op == Op::fft_c2r ? 0 : 1;
  const std::vector<std::pair<Attribute, double>> defaults{{contiguous, 1},
                                                           {offset, 0},
                                                           {activation, 0},
                                                           {bias, 0},
                                                           {alpha, 1},
                                                           {beta, 0},
                                                           {layout, 0},
                                                           {mode, 0},
                                                           {padding, 0},
                                                           {output_padding, 0},
                                                           {dilation, 1},
                                                           {stride, 1},
                                                           {groups, 1},
                                                           {in_place, 0},
                                                           {norm, 0},
                                                           {negative_axes, 0},
                                                           {forward, usual_direction},
                                                           {last_axes, 1}};
  edits.emplace_back([=](Draft& draft) {
    for (const auto& [attribute, value] : defaults) draft.set(attribute, value);
  });
  for (const auto& [attribute, value] : defaults) edits.push_back(setting(attribute, value));
  for (const auto& [attribute, value] :
       {std::pair{named_padding, 0}, {broadcast, 0}, {alpha, 2}, {beta, 1}, {beta, 2}, {activation, 1}, {norm, 1}}) {
    edits.push_back(setting(attribute, value));
  }
  for (size_t axis = 0; axis < rank_of(problem); ++axis)
    edits.emplace_back([=](Draft& draft) { draft.drop_axis(axis); });
}

void add_dtype_edits(Edits& edits) {
  using enum DType;
  for (const DType dtype : {f32, f64, c64, c128, f16, bf16, i8}) {
    edits.emplace_back([=](Draft& draft) { draft.retype([=](DType /*old*/) { return dtype; }); });
  }
  edits.emplace_back([](Draft& draft) { draft.retype([](DType old) { return with_precision(old, f32); }); });
  for (const Role role : {Role::x, Role::w, Role::y}) {
    for (const DType dtype : {f32, f64, c64, f16, i8}) {
      edits.emplace_back([=](Draft& draft) {
        draft.is_void |= role == Role::w && !is_conv(draft.problem.op);
        draft.problem.storage[role].dtype = dtype;
      });
    }
  }
}

void add_storage_edits(Edits& edits, const Case& problem) {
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
  }
}

/// Moves the extent of one attribute into another. A fault in a long sum then shrinks to one case, whichever axes made
/// the sum long. Not for the smallest extents, where a fault in one axis would turn into another fault in the other.
void add_transfers(Edits& edits, const Case& problem) {
  using enum Attribute;
  const Dims& shape = problem.conv().x_shape;
  const int64_t area = shape.back() * shape[shape.size() - 2];
  if (const size_t last = rank_of(problem) - 1; last > 0 && area >= 4) {
    edits.push_back(both(setting_at(size, last, area), [=](Draft& draft) { draft.drop_axis(last - 1); }));
  }
  for (const auto& [from, to] : {std::pair{taps, channels},
                                 {taps, filters},
                                 {batch, size},
                                 {batch, filters},
                                 {size, filters},
                                 {size, channels},
                                 {filters, channels}}) {
    const std::vector<double> sources = values_of(from, problem);
    const std::vector<double> targets = values_of(to, problem);
    for (size_t position = 0; position < sources.size(); ++position) {
      const auto product = static_cast<int64_t>(sources[position] * targets.back());
      if (sources[position] < 2 || product < 4 || (from == filters && targets[0] < 2)) continue;
      edits.push_back(both(setting_at(from, position, 1), setting_at(to, targets.size() - 1, product)));
    }
  }
}

/// Sizes that can only shrink together.
void add_joint_conv_edits(Edits& edits, const Case& problem) {
  using enum Attribute;
  const Conv& conv = problem.conv();
  for (const int64_t fewer : sizes_below(conv.groups, 1)) {
    edits.emplace_back([=](Draft& draft) {
      Conv& regrouped = draft.problem.conv();
      for (int64_t* count : {&regrouped.x_shape[1], regrouped.w_shape.data()})
        *count = *count / regrouped.groups * fewer;
      regrouped.groups = fewer;
    });
  }
  for (const Attribute attribute : {channels, filters}) {
    const auto count = static_cast<int64_t>(values_of(attribute, problem)[0]);
    if (count == 0) edits.push_back(setting_at(attribute, 0, conv.groups));
    for (const int64_t each : sizes_below(count / conv.groups, 1))
      edits.push_back(setting_at(attribute, 0, each * conv.groups));
  }
  if (conv.x_shape[1] == filter_count(problem)) {
    for (const int64_t count : sizes_below(conv.x_shape[1], 1))
      edits.push_back(both(setting_at(channels, 0, count), setting_at(filters, 0, count)));
  }
  const size_t axis_total = conv.axes.size();
  for (const Attribute attribute : {taps, size, stride, dilation, padding}) {
    for (const double value : {1, 2, 3}) edits.push_back(setting(attribute, value));
  }
  for (size_t i = 0; i < axis_total; ++i) {
    const ConvAxis& axis = conv.axes[i];
    // The input grows back to the least that fits.
    const Edit least_input = setting_at(size, i, 1);
    for (const int64_t fewer : sizes_below(conv.w_shape[2 + i], 1))
      edits.push_back(both(setting_at(taps, i, fewer), least_input));
    for (const int64_t smaller : sizes_below(axis.stride, 1)) {
      edits.push_back(both(setting_at(stride, i, smaller),
                           setting_at(output_padding, i, std::min(axis.output_padding, smaller - 1))));
      edits.push_back(
          both(setting_at(stride, i, smaller), setting_at(size, i, std::max<int64_t>(1, conv.x_shape[2 + i] - 1))));
    }
    for (const auto& [low, high] :
         {std::pair{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}, {1, 1}, {-1, 1}, {0, 2}, {2, 0}}) {
      edits.push_back(both(setting_at(padding, i, low), setting_at(padding, axis_total + i, high)));
    }
  }
}

void add_conv_edits(Edits& edits, const Case& problem) {
  using enum Attribute;
  for (const Attribute attribute : {batch, size}) add_lowerings(edits, problem, attribute, 1);
  add_joint_conv_edits(edits, problem);
  for (const Attribute attribute : {taps, groups, stride, dilation}) add_lowerings(edits, problem, attribute, 1);
  for (const Attribute attribute : {padding, output_padding}) add_lowerings(edits, problem, attribute, 0);
  add_transfers(edits, problem);
  edits.emplace_back([](Draft& draft) {
    // The other layout in name only: each tensor stays as it lies.
    for (const Role role : {Role::x, Role::w, Role::y}) {
      if (!draft.patterns[role])
        draft.patterns[role] = StridePattern::of(shape_of(draft.problem, role), strides_of(draft.problem, role));
    }
    draft.set(layout, 0);
  });
  for (Scalar Conv::*scalar : {&Conv::alpha, &Conv::beta}) {
    edits.emplace_back([=](Draft& draft) { draft.problem.conv().*scalar = {0, 1}; });
  }
}

void add_fft_edits(Edits& edits, const Case& problem) {
  add_lowerings(edits, problem, Attribute::size, 1);
  for (const double length : {2, 3, 4}) edits.push_back(setting(Attribute::length, length));
  const Fft& fft = problem.fft();
  for (const int64_t axis : fft.axes) {
    edits.emplace_back([=](Draft& draft) { std::erase(draft.problem.fft().axes, axis); });
    edits.emplace_back([=](Draft& draft) { draft.problem.fft().counted_from_end.reset(axis); });
  }
  if (!fft.axes.empty() && element_count(fft.shape) >= 4) {
    edits.push_back(
        both(setting(Attribute::size, 1), setting_at(Attribute::size, fft.axes.back(), element_count(fft.shape))));
  }
  edits.emplace_back([](Draft& draft) { std::ranges::sort(draft.problem.fft().axes); });
  edits.emplace_back([](Draft& draft) { draft.problem.fft().axes = all_axes(draft.problem.fft().shape.size()); });
}

}  // namespace

std::vector<Edit> shrinking_edits(const Case& problem) {
  Edits edits;
  // Sizes first for a large case: every later step is then quick.
  constexpr double large_work = 1e6;
  const bool is_large = operation_count(problem) > large_work;
  const auto add_sizes = [&] { (is_conv(problem.op) ? add_conv_edits : add_fft_edits)(edits, problem); };
  if (is_large) add_sizes();
  add_feature_removals(edits, problem);
  add_dtype_edits(edits);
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
