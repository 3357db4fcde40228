#include <algorithm>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/generate/draw.hpp"

namespace kerncheck {
namespace {

// In elements.
constexpr int64_t usual_fft_size = 400;
constexpr int64_t most_fft_size = 40'000;

Dims draw_fft_axes(Chooser& choose, int64_t rank) {
  const auto level = choose.recipe.level<AxesLevel>(Factor::axes);
  const int64_t fewest = choose.order.op == Op::fft_c2c ? 0 : 1;
  int64_t count = choose.between(1, rank);
  if (level == AxesLevel::all) count = rank;
  if (level == AxesLevel::last) count = choose.between(1, std::max<int64_t>(1, rank - 1));
  if (level == AxesLevel::one) count = 1;
  if (level == AxesLevel::none) count = fewest;
  if (choose.requires_that(Attribute::batched, false)) count = rank;
  if (choose.requires_that(Attribute::batched, true)) count = std::min(count, rank - 1);
  count = std::clamp(choose.integer(Attribute::axis_count, count, 1), fewest, rank);

  Dims axes = all_axes(rank);
  const bool are_last = choose.named(Attribute::last_axes, level == AxesLevel::all || level == AxesLevel::last);
  if (!are_last) choose.shuffle(axes);
  axes.erase(axes.begin(), axes.end() - count);
  if (level != AxesLevel::shuffled && count < rank) std::ranges::sort(axes);
  return axes;
}

int64_t wished_length(Chooser& choose, LengthLevel level) {
  switch (level) {
    case LengthLevel::small: return choose.percent(8) ? 1 : choose.between(2, 16);
    case LengthLevel::power_of_two: return int64_t{1} << choose.between(1, 7);
    case LengthLevel::smooth: {
      int64_t length = 1;
      for (const int64_t least = choose.between(17, 200); length < least;) length *= choose.one_of({2, 2, 3, 3, 5, 7});
      return length;
    }
    case LengthLevel::large_prime: {
      // Libraries run out of fixed radices at 7, 13, 31 or 127.
      const int64_t prime = choose.one_of({11, 13, 17, 17, 19, 23, 31, 37, 61, 67, 127, 131, 131, 151, 257, 743});
      return prime * choose.one_of({1, 1, 1, 2, 2, 3, 4, 6});
    }
    case LengthLevel::long_power_of_two: return int64_t{1} << choose.between(8, 13);
    default: return choose.between(300, choose.one_of({1100, 1100, 5000}));
  }
}

void draw_fft_shape(Chooser& choose, Fft& fft) {
  const auto level = choose.recipe.level<LengthLevel>(Factor::lengths);
  const bool has_powers_of_two = level == LengthLevel::power_of_two || level == LengthLevel::long_power_of_two;
  const int64_t main_axis = fft.axes.empty() ? -1 : choose.percent(50) ? fft.axes.back() : choose.one_of(fft.axes);
  auto batch_level = choose.recipe.level<SizeLevel>(Factor::batch);
  std::optional<int64_t> long_batch = choose.long_extent(Attribute::batch);
  std::vector<WishedSize> wishes;
  Dims batch_axes;
  for (int64_t axis = 0; axis < std::ssize(fft.shape); ++axis) {
    int64_t& size = fft.shape[axis];
    const bool is_transformed = std::ranges::count(fft.axes, axis) != 0;
    const auto extent = is_transformed ? choose.long_extent(Attribute::length, axis) : std::exchange(long_batch, {});
    bool matters = axis == main_axis && level != LengthLevel::small;
    if (axis == main_axis) {
      size = wished_length(choose, level);
    } else if (is_transformed) {
      size = has_powers_of_two ? int64_t{2} << choose.between(0, 3) : wished_length(choose, LengthLevel::small);
    } else {
      matters = batch_level != SizeLevel::small;
      size = choose.size_at(std::exchange(batch_level, SizeLevel::small), 4);
      batch_axes.push_back(axis);
    }
    if (choose.order.long_axis) size = extent.value_or(2);
    wishes.push_back({&size, matters});
  }
  if (!choose.order.long_axis) {
    const int64_t unit_axis = choose.percent(50) ? 0 : choose.between(0, std::ssize(fft.shape) - 1);
    const auto wants_unit_axis = [&](Factor factor) {
      return choose.recipe.level<StrideLevel>(factor) == StrideLevel::odd_unit_axes;
    };
    if (fft.shape.size() > 1 && (wants_unit_axis(Factor::x_strides) || wants_unit_axis(Factor::y_strides)))
      fft.shape[unit_axis] = 1;
    // Enough for every other axis to keep a length of 2.
    trim_sizes(wishes, usual_fft_size, std::max(3, 1 << (fft.shape.size() - 1)), most_fft_size);
  }

  for (size_t i = 0; i < fft.axes.size(); ++i) {
    const auto fits = [&](int64_t n) {
      return choose.permits(Attribute::size, static_cast<double>(n), fft.axes[i]) &&
             choose.permits(Attribute::prime_factor, static_cast<double>(largest_prime_factor(n)), i);
    };
    int64_t& length = fft.shape[fft.axes[i]];
    length = choose.integer(Attribute::size, length, 1, fft.axes[i]);
    length = std::max<int64_t>(1, choose.integer(Attribute::length, length, 1, i, fits));
  }
  if (batch_axes.empty()) return;
  for (const int64_t axis : batch_axes) fft.shape[axis] = choose.integer(Attribute::size, fft.shape[axis], 1, axis);
  if (choose.named(Attribute::empty, choose.recipe.has(Factor::empty))) fft.shape[choose.one_of(batch_axes)] = 0;
  const int64_t batch = element_count(fft.shape) / transform_size(fft);
  if (choose.permits(Attribute::batch, static_cast<double>(batch))) return;
  for (const int64_t axis : batch_axes) fft.shape[axis] = 1;
  fft.shape[batch_axes[0]] = choose.integer(Attribute::batch, batch, 1);
}

}  // namespace

void draw_fft(Chooser& choose, Case& problem) {
  Fft& fft = problem.fft();
  const int level = choose.recipe.level(Factor::rank);
  int64_t rank = level < 4 ? level + 1 : choose.one_of({5, 5, 5, 6, 7, 8});
  if (choose.order.long_axis) rank = choose.order.long_axis->rank;
  rank = std::clamp<int64_t>(choose.integer(Attribute::rank, rank, 1), 1, max_rank);
  fft.axes = draw_fft_axes(choose, rank);
  fft.shape.resize(rank);
  draw_fft_shape(choose, fft);

  if (!fft.axes.empty() && choose.named(Attribute::negative_axes, choose.recipe.has(Factor::negative_axes))) {
    for (const int64_t axis : fft.axes) fft.counted_from_end[axis] = choose.percent(50);
    fft.counted_from_end.set(choose.one_of(fft.axes));
  }
  fft.forward = choose.named(Attribute::forward, (problem.op != Op::fft_c2r) != choose.recipe.has(Factor::direction));
  fft.norm = choose.named(Attribute::norm, choose.recipe.level<Norm>(Factor::norm));
  fft.in_place = common_dtype(problem) && choose.named(Attribute::in_place, choose.recipe.has(Factor::in_place));
}

}  // namespace kerncheck
