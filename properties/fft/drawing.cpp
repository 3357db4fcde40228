#include <algorithm>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/coverage.hpp"
#include "properties/fft/strategy.hpp"
#include "properties/generate/draw.hpp"
#include "properties/generate/twin.hpp"

namespace kerncheck {
namespace {

// The levels of its factors. The first is the plainest.
enum class LengthLevel { small, power_of_two, smooth, large_prime, long_power_of_two, long_any };
enum class AxesLevel { all, last, one, some, shuffled, none };

// In elements.
constexpr int64_t usual_fft_size = 400;
constexpr int64_t most_fft_size = 40'000;

DTypes wished_fft_dtypes(Chooser& choose) {
  const auto level = choose.features.level<TypeLevel>(Factor::types);
  DType in = level == TypeLevel::f64 ? DType::f64 : DType::f32;
  if (level == TypeLevel::f16) in = DType::f16;
  DType out = in;
  if (level == TypeLevel::mixed) {
    in = any_dtype(choose);
    out = choose.one_of({DType::f16, DType::bf16, DType::f32, DType::f32, DType::f64, DType::f64});
  }
  const Op op = choose.request.op;
  return {with_precision(op == Op::fft_r2c ? DType::f32 : DType::c64, in), DType::f32,
          with_precision(op == Op::fft_c2r ? DType::f32 : DType::c64, out)};
}

Dims draw_fft_axes(Chooser& choose, int64_t rank) {
  const auto level = choose.features.level<AxesLevel>(Factor::axes);
  const int64_t fewest = choose.request.op == Op::fft_c2c ? 0 : 1;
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
    case LengthLevel::long_any: break;
  }
  return choose.between(300, choose.one_of({1100, 1100, 5000}));
}

void draw_fft_shape(Chooser& choose, Fft& fft) {
  const auto level = choose.features.level<LengthLevel>(Factor::lengths);
  const bool has_powers_of_two = level == LengthLevel::power_of_two || level == LengthLevel::long_power_of_two;
  const int64_t main_axis = fft.axes.empty() ? -1 : choose.percent(50) ? fft.axes.back() : choose.one_of(fft.axes);
  auto batch_level = choose.features.level<SizeLevel>(Factor::batch);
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
    if (choose.request.long_axis) size = extent.value_or(2);
    wishes.push_back({&size, matters});
  }
  if (!choose.request.long_axis) {
    const int64_t unit_axis = choose.percent(50) ? 0 : choose.between(0, std::ssize(fft.shape) - 1);
    const auto wants_unit_axis = [&](Factor factor) {
      return choose.features.level<StrideLevel>(factor) == StrideLevel::odd_unit_axes;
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
  if (choose.named(Attribute::empty, choose.features.has(Factor::empty))) fft.shape[choose.one_of(batch_axes)] = 0;
  const int64_t batch = element_count(fft.shape) / transform_size(fft);
  if (choose.permits(Attribute::batch, static_cast<double>(batch))) return;
  for (const int64_t axis : batch_axes) fft.shape[axis] = 1;
  fft.shape[batch_axes[0]] = choose.integer(Attribute::batch, batch, 1);
}

void change_fft_axes(Draft& draft, Rng& rng) {
  Dims& axes = draft.problem.fft().axes;
  const size_t count = axes.size();
  axes = all_axes(draft.problem.fft().shape.size());
  rng.shuffle(axes);
  axes.resize(count);
}

/// 2k and 2k + 1 have half spectra of one shape.
void change_parity(Draft& draft, Rng& /*rng*/) {
  Fft& fft = draft.problem.fft();
  if (!fft.axes.empty()) fft.shape[fft.axes.back()] ^= 1;
}

void change_placement(Draft& draft, Rng& rng) {
  draft.is_void = draft.problem.op != Op::fft_c2c && (draft.patterns[Role::x] || draft.patterns[Role::y]);
  take_another<Attribute::in_place>(draft, rng);
}

struct FftDrawing : DrawStrategy {
  std::map<Factor, std::vector<int>> weights(Op /*op*/) const override {
    using enum Factor;
    const std::vector<int> strides{52, 13, 13, 8, 0, 7, 7};
    return {{types, {46, 40, 9, 5}},
            {rank, {28, 34, 20, 10, 8}},
            {batch, {86, 7, 7}},
            {empty, {97, 3}},
            {x_strides, strides},
            {y_strides, strides},
            {offset, {55, 45}},
            {lengths, {46, 16, 12, 15, 7, 4}},
            {axes, {36, 22, 14, 12, 15, 1}},
            {negative_axes, {72, 28}},
            {direction, {62, 38}},
            {norm, {20, 40, 40}},
            {in_place, {76, 24}}};
  }

  Case draw(Chooser& choose) const override {
    Case problem = family_of(choose.request.op).blank(choose.request.op);
    draw_dtypes(choose, problem, wished_fft_dtypes, [](const DTypes& types, Op op) {
      return types[1] == DType::f32 && is_complex(types[0]) == (op != Op::fft_r2c) &&
             is_complex(types[2]) == (op != Op::fft_c2r);
    });
    Fft& fft = problem.fft();
    const int level = choose.features.level(Factor::rank);
    int64_t rank = level < 4 ? level + 1 : choose.one_of({5, 5, 5, 6, 7, 8});
    if (choose.request.long_axis) rank = choose.request.long_axis->rank;
    rank = std::clamp<int64_t>(choose.integer(Attribute::rank, rank, 1), 1, max_rank);
    fft.axes = draw_fft_axes(choose, rank);
    fft.shape.resize(rank);
    draw_fft_shape(choose, fft);

    if (!fft.axes.empty() && choose.named(Attribute::negative_axes, choose.features.has(Factor::negative_axes))) {
      for (const int64_t axis : fft.axes) fft.counted_from_end[axis] = choose.percent(50);
      fft.counted_from_end.set(choose.one_of(fft.axes));
    }
    fft.forward =
        choose.named(Attribute::forward, (problem.op != Op::fft_c2r) != choose.features.has(Factor::direction));
    fft.norm = choose.named(Attribute::norm, choose.features.level<Norm>(Factor::norm));
    fft.in_place = common_dtype(problem) && choose.named(Attribute::in_place, choose.features.has(Factor::in_place));
    return problem;
  }

  std::vector<Dims> layouts(const Case& problem, Role /*role*/) const override { return {all_axes(rank_of(problem))}; }

  std::vector<LongAxis> long_axes(Op /*op*/, Rng& rng) const override {
    std::vector<LongAxis> axes;
    const std::pair batched{Factor::axes, static_cast<int>(AxesLevel::last)};
    axes.push_back({Attribute::batch, past_16_bits(rng), 2, 0, {batched}});
    axes.push_back({Attribute::length, past_16_bits(rng), 1});
    axes.push_back({Attribute::length, 70'000, 2, 0});
    // Libraries have a kernel for each power of two, and change to several passes beyond these.
    for (const int exponent : {9, 10, 11, 12, 13, 14, 15, 16, 20})
      axes.push_back({Attribute::length, int64_t{1} << exponent, 1});
    // A long transform takes paths of its own, which each feature must meet.
    constexpr int spaced = static_cast<int>(StrideLevel::spaced);
    for (const auto& feature : {std::pair{Factor::x_strides, spaced},
                                {Factor::y_strides, spaced},
                                {Factor::in_place, 1},
                                {Factor::offset, 1},
                                {Factor::direction, 1},
                                {Factor::norm, static_cast<int>(Norm::by_n)},
                                {Factor::types, static_cast<int>(TypeLevel::f64)}}) {
      axes.push_back({Attribute::length, int64_t{4096} << rng.between(0, 1), 2, 1, {feature, batched}});
    }
    // Many passes of each small odd radix, and of a mix of radices.
    for (const int64_t length : {2187, 3125, 2401, 6000, 8820}) axes.push_back({Attribute::length, length, 1});
    axes.push_back({Attribute::length, 270, 2, LongAxis::every_position});
    // Unless it is batched, every axis is transformed.
    for (LongAxis& axis : axes)
      axis.levels.emplace(axis.levels.begin(), Factor::axes, static_cast<int>(AxesLevel::all));
    return axes;
  }

  void aim_at_layer(DrawRequest& /*request*/, uint64_t /*turn*/, bool /*favours*/, Rng& /*rng*/) const override {}

  void aim_at_narrow_kernel(FeatureSet& features, const FeatureSet& /*varied*/, Rng& rng) const override {
    if (!rng.percent(40)) features.set(Factor::lengths, LengthLevel::power_of_two);
  }

  std::vector<TwinChange> twin_changes() const override {
    using enum Attribute;
    return {take_another<forward>, take_another<norm>, change_placement, change_fft_axes, change_parity};
  }

  std::vector<CoverageRow> coverage() const override {
    return {{{"axis_count > 3"}, "rank"},
            {{"norm=by_sqrt_n", "norm=by_n"}, "norm"},
            {{"forward=false", "in_place=true", "last_axes=false", "negative_axes=true", "prime_factor > 13",
              "length > 255", "length % 2 != 0"}}};
  }

  bool rules_out(std::string_view first, std::string_view second) const override {
    return (first == "in_place=true" && (second == "dtype=mixed" || second == "broadcast=true")) ||
           (first == "rank = 1" && second == "last_axes=false");
  }

  std::string_view usual_cases() const override { return "norm=any, forward=any"; }
  int most_refusals() const override { return 400; }
  Probe twin_probe() const override { return Probe::rounding; }
  bool has_tied_inputs(Op op) const override { return op == Op::fft_c2r; }
};

}  // namespace

const DrawStrategy& fft_drawing = FftDrawing();

}  // namespace kerncheck
