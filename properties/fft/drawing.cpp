#include <algorithm>
#include <bit>
#include <utility>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"
#include "properties/coverage.hpp"
#include "properties/fft/real_transforms.hpp"
#include "properties/fft/strategy.hpp"
#include "properties/generate/draw.hpp"
#include "properties/generate/twin.hpp"

namespace kerncheck {
namespace {

namespace fft_factor {
constexpr Factor lengths = own_factor(0);
constexpr Factor axes = own_factor(1);
constexpr Factor negative_axes = own_factor(2);
constexpr Factor direction = own_factor(3);
constexpr Factor norm = own_factor(4);
constexpr Factor in_place = own_factor(5);
}  // namespace fft_factor

// The levels of its factors. The first is the plainest.
enum class LengthLevel { small, power_of_two, smooth, large_prime, count };
enum class LongLength { none, power_of_two, any, count };
enum class AxesLevel { all, last, one, some, shuffled, count };
enum class Emptiness { none, batch, axes, count };

/// The last stands for every higher rank.
constexpr int rank_levels = 4;

/// What a transform may have beyond its shape, and a level that has it.
constexpr auto transform_options =
    std::to_array<std::pair<Factor, int>>({{fft_factor::direction, 1},
                                           {fft_factor::norm, 1},
                                           {Factor::x_strides, static_cast<int>(StrideLevel::spaced)},
                                           {Factor::y_strides, static_cast<int>(StrideLevel::spaced)},
                                           {Factor::offset, 1},
                                           {fft_factor::in_place, 1},
                                           {Factor::batch, static_cast<int>(SizeLevel::edge)}});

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
  const auto level = choose.features.level<AxesLevel>(fft_factor::axes);
  const int64_t fewest = choose.request.op == Op::fft_c2c ? 0 : 1;
  int64_t count = choose.between(1, rank);
  if (level == AxesLevel::all) count = rank;
  if (level == AxesLevel::last) count = choose.between(1, std::max<int64_t>(1, rank - 1));
  if (level == AxesLevel::one) count = 1;
  if (choose.features.level<Emptiness>(Factor::empty) == Emptiness::axes) count = fewest;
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
    case LengthLevel::large_prime:
    case LengthLevel::count: break;
  }
  // Libraries run out of fixed radices at 7, 13, 31 or 127.
  const int64_t prime = choose.one_of({11, 13, 17, 17, 19, 23, 31, 37, 61, 67, 127, 131, 131, 151, 257, 743});
  return prime * choose.one_of({1, 1, 1, 2, 2, 3, 4, 6});
}

void wish_small_shape(Chooser& choose, Fft& fft) {
  const auto level = choose.features.level<LengthLevel>(fft_factor::lengths);
  const auto long_length = choose.features.level<LongLength>(Factor::long_axis);
  const int64_t main_axis = fft.axes.empty() ? -1 : choose.percent(50) ? fft.axes.back() : choose.one_of(fft.axes);
  auto batch_level = choose.features.level<SizeLevel>(Factor::batch);

  std::vector<WishedSize> wishes;
  for (int64_t axis = 0; axis < std::ssize(fft.shape); ++axis) {
    int64_t& size = fft.shape[axis];
    bool matters = axis == main_axis && (level != LengthLevel::small || long_length != LongLength::none);
    if (axis == main_axis && long_length != LongLength::none) {
      size = long_length == LongLength::any ? choose.long_size() : int64_t{1} << choose.between(8, 13);
    } else if (axis == main_axis) {
      size = wished_length(choose, level);
    } else if (std::ranges::count(fft.axes, axis) != 0) {
      size = level == LengthLevel::power_of_two ? int64_t{2} << choose.between(0, 3)
                                                : wished_length(choose, LengthLevel::small);
    } else {
      matters = batch_level != SizeLevel::small;
      size = choose.size_at(std::exchange(batch_level, SizeLevel::small), 4);
    }
    wishes.push_back({&size, matters});
  }
  const int64_t unit_axis = choose.percent(50) ? 0 : choose.between(0, std::ssize(fft.shape) - 1);
  const auto wants_unit_axis = [&](Factor factor) {
    return choose.features.level<StrideLevel>(factor) == StrideLevel::odd_unit_axes;
  };
  if (fft.shape.size() > 1 && (wants_unit_axis(Factor::x_strides) || wants_unit_axis(Factor::y_strides)))
    fft.shape[unit_axis] = 1;
  // Enough for every other axis to keep a length of 2.
  trim_sizes(wishes, usual_fft_size, std::max(3, 1 << (fft.shape.size() - 1)), most_fft_size);
}

/// The batch comes first, and the interleaved one last.
void wish_real_shape(Chooser& choose, Fft& fft) {
  const WorkloadShape& transform = *choose.request.workload;
  const auto level = choose.features.level<AxesLevel>(fft_factor::axes);
  const bool is_batched = choose.named(Attribute::batched, level != AxesLevel::all);
  const bool is_interleaved = is_batched && !choose.named(Attribute::last_axes, level != AxesLevel::some);
  const int64_t batch_axes = !is_batched ? 0 : is_interleaved && transform.counts[0] > 1 ? 2 : 1;
  const int64_t count = std::max<int64_t>(1, choose.integer(Attribute::axis_count, std::ssize(transform.extents), 1));
  const int64_t rank = std::clamp<int64_t>(choose.integer(Attribute::rank, count + batch_axes, 1), 1, max_rank);
  const int64_t transformed = choose.requires_that(Attribute::batched, false)
                                  ? rank
                                  : std::clamp<int64_t>(rank - (is_batched ? 1 : 0), 1, count);
  const int64_t end = rank - (is_interleaved && transformed < rank ? 1 : 0);

  fft.shape.assign(rank, 1);
  fft.shape.front() = choose.real_size_at(choose.features.level<SizeLevel>(Factor::batch), transform.counts[0]);
  fft.shape[end < rank ? end : 0] *= transform.counts[1];
  const Dims lengths = spread_over(transform.extents, transformed);
  const bool wants_powers = choose.features.level<LengthLevel>(fft_factor::lengths) == LengthLevel::power_of_two;
  for (int64_t i = 0; i < transformed; ++i) {
    fft.axes.push_back(end - transformed + i);
    fft.shape[fft.axes.back()] = wants_powers ? std::bit_floor(static_cast<uint64_t>(lengths[i])) : lengths[i];
  }
}

void fit_shape_to_region(Chooser& choose, Fft& fft) {
  Dims batch_axes = all_axes(fft.shape.size());
  for (const int64_t axis : fft.axes) erase(batch_axes, axis);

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
  if (elements_but_for_empty_axes(fft.shape) > most_drawn_elements) return;
  if (choose.named(Attribute::empty, choose.features.level<Emptiness>(Factor::empty) == Emptiness::batch))
    fft.shape[choose.one_of(batch_axes)] = 0;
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
  std::vector<FactorRow> factors(Op /*op*/) const override {
    using enum FactorGroup;
    return {{Factor::types, types, static_cast<int>(TypeLevel::mixed) + 1},
            {Factor::rank, even, rank_levels},
            {fft_factor::lengths, even, level_count<LengthLevel>},
            {fft_factor::axes, even, level_count<AxesLevel>},
            {fft_factor::direction, even},
            {fft_factor::norm, even, enum_size<Norm>()},
            {Factor::long_axis, rare, level_count<LongLength>},
            {Factor::empty, rare, level_count<Emptiness>},
            {Factor::batch, geometry, level_count<SizeLevel>},
            {fft_factor::negative_axes, geometry},
            {fft_factor::in_place, geometry},
            {Factor::x_strides, storage, level_count<StrideLevel>},
            {Factor::y_strides, storage, level_count<StrideLevel>},
            {Factor::offset, storage}};
  }

  Case draw(Chooser& choose) const override {
    Case problem = family_of(choose.request.op).blank(choose.request.op);
    draw_dtypes(choose, problem, wished_fft_dtypes, [](const DTypes& types, Op op) {
      return types[1] == DType::f32 && is_complex(types[0]) == (op != Op::fft_r2c) &&
             is_complex(types[2]) == (op != Op::fft_c2r);
    });
    Fft& fft = problem.fft();
    if (choose.request.keeps_sizes) {
      wish_real_shape(choose, fft);
    } else {
      int64_t rank = 1 + choose.features.level(Factor::rank);
      if (rank == rank_levels) rank = choose.one_of({4, 4, 4, 5, 5, 6, 7, 8});
      rank = std::clamp<int64_t>(choose.integer(Attribute::rank, rank, 1), 1, max_rank);
      fft.axes = draw_fft_axes(choose, rank);
      fft.shape.resize(rank);
      wish_small_shape(choose, fft);
    }
    fit_shape_to_region(choose, fft);

    if (!fft.axes.empty() && choose.named(Attribute::negative_axes, choose.features.has(fft_factor::negative_axes))) {
      for (const int64_t axis : fft.axes) fft.counted_from_end[axis] = choose.percent(50);
      fft.counted_from_end.set(choose.one_of(fft.axes));
    }
    fft.forward =
        choose.named(Attribute::forward, (problem.op != Op::fft_c2r) != choose.features.has(fft_factor::direction));
    fft.norm = choose.named(Attribute::norm, choose.features.level<Norm>(fft_factor::norm));
    fft.in_place =
        common_dtype(problem) && choose.named(Attribute::in_place, choose.features.has(fft_factor::in_place));
    return problem;
  }

  std::vector<Dims> layouts(const Case& problem, Role /*role*/) const override { return {all_axes(rank_of(problem))}; }

  std::vector<WorkloadShape> workloads(Op /*op*/) const override { return real_transforms(); }
  double seconds_for_cover(Op /*op*/) const override { return 2.3; }
  ClassTable classes(Op /*op*/) const override { return fft_classes(); }
  std::vector<WorkloadShape> extremes(Op /*op*/, Rng& rng) const override { return extreme_transforms(rng); }

  std::vector<FeatureSet> real_variants(Op /*op*/, const WorkloadShape& /*transform*/) const override {
    std::vector<FeatureSet> variants(4);
    variants[0].set(Factor::x_strides, StrideLevel::spaced);
    variants[1].set(fft_factor::in_place, 1);
    variants[2].set(Factor::types, TypeLevel::f64);
    variants[3].set(Factor::types, TypeLevel::f16);
    return variants;
  }

  FeatureSet draw_variant(Op /*op*/, Rng& rng) const override {
    FeatureSet features;
    features.set(Factor::types, rng.one_of({TypeLevel::f32, TypeLevel::f64, TypeLevel::f16}));
    const int64_t share = rng.one_of({0, 30, 70});
    for (const auto& [factor, level] : transform_options) features.set(factor, rng.percent(share) ? level : 0);
    if (features.has(fft_factor::norm)) features.set(fft_factor::norm, rng.between(1, enum_size<Norm>() - 1));
    for (const Factor factor : {Factor::x_strides, Factor::y_strides}) {
      if (features.has(factor) && rng.percent(50)) features.set(factor, StrideLevel::pitched);
    }
    return features;
  }

  FeatureSet features_of(const WorkloadShape& transform, FeatureSet features) const override {
    const int64_t prime = largest_prime_factor(element_count(transform.extents));
    const AxesLevel batched = transform.counts[1] > 1 ? AxesLevel::some : AxesLevel::last;
    features.set(fft_factor::axes, element_count(transform.counts) == 1 ? AxesLevel::all : batched);
    features.set(fft_factor::lengths, prime <= 2   ? LengthLevel::power_of_two
                                      : prime <= 7 ? LengthLevel::smooth
                                                   : LengthLevel::large_prime);
    return features;
  }

  std::optional<WorkloadShape> aim_at_layer(FeatureSet& /*features*/, uint64_t /*turn*/, Rng& /*rng*/) const override {
    return std::nullopt;
  }

  std::vector<Attribute> main_sizes(Op /*op*/) const override {
    return {Attribute::batch, Attribute::size, Attribute::length};
  }

  void aim_at_narrow_kernel(FeatureSet& features, const FeatureSet& /*varied*/, Rng& rng) const override {
    if (!rng.percent(40)) features.set(fft_factor::lengths, LengthLevel::power_of_two);
  }

  std::vector<TwinChange> twin_changes(const Case& /*problem*/) const override {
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
