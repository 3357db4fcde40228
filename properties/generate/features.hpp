#pragma once

#include "ops/case.hpp"
#include "properties/generate/rng.hpp"

// A case is drawn in two steps: first which features it has, then the numbers.
namespace kerncheck {

/// Each has levels, which a family gives weights. They are drawn in this order, so a change of it changes every seed.
enum class Factor {
  types,
  rank,
  batch,
  channels,
  filters,
  sizes,
  taps,
  layout,
  mode,
  empty,
  stride,
  dilation,
  padding,
  output_padding,
  groups,
  alpha,
  beta,
  bias,
  activation,
  x_strides,
  w_strides,
  y_strides,
  offset,
  lengths,
  axes,
  negative_axes,
  direction,
  norm,
  in_place,
  count
};
constexpr size_t factor_count = static_cast<size_t>(Factor::count);

// Levels that the families share. The first is the plainest.
enum class TypeLevel { f32, f64, f16, mixed, c64, c128, bf16, c32, i8, quantized, widening, real_by_complex };
enum class SizeLevel { small, round, edge, long_axis };
enum class StrideLevel { packed, pitched, spaced, permuted, other_layout, broadcast, odd_unit_axes };

class FeatureSet {
 public:
  template <class Level = int>
  [[nodiscard]] Level level(Factor factor) const {
    return static_cast<Level>(levels_[static_cast<size_t>(factor)]);
  }
  [[nodiscard]] bool has(Factor factor) const { return level(factor) != 0; }

  template <class Level>
  void set(Factor factor, Level level) {
    levels_[static_cast<size_t>(factor)] = static_cast<uint8_t>(level);
  }

 private:
  std::array<uint8_t, factor_count> levels_{};
};

/// How often each level of each factor is drawn for one op.
class FeatureWeights {
 public:
  explicit FeatureWeights(Op op);

  /// Features are switched off in groups (geometry, epilogue, storage), so that cases with none of a group and cases
  /// with several of it are both common: swarm testing, after Groce et al., ISSTA 2012.
  [[nodiscard]] FeatureSet draw(Rng& rng) const;
  /// The first level of every factor that is still drawn.
  [[nodiscard]] FeatureSet plainest() const;

  /// 1 for a factor that the op lacks.
  [[nodiscard]] int level_count(Factor factor) const;
  void exclude(Factor factor, int level);

 private:
  std::array<std::vector<int>, factor_count> weights_;
};

}  // namespace kerncheck
