#pragma once

#include <initializer_list>

#include "ops/case.hpp"
#include "properties/generate/dice.hpp"

// A case is drawn in two steps: first which features it has (its recipe), then the numbers.
namespace kerncheck {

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

// The levels of the factors that have more than off and on. The first is the plainest.
enum class TypeLevel { f32, f64, f16, mixed, c64, c128, bf16, c32, i8, quantized, widening, real_by_complex };
enum class SizeLevel { small, round, edge, long_axis };
enum class TapLevel { small, one, three, wide };
enum class PaddingLevel { none, symmetric, asymmetric, same, valid, wide, negative };
enum class GroupLevel { one, several, depthwise };
enum class ScalarLevel { neutral, simple, exact, inexact, complex };
enum class StrideLevel { packed, pitched, spaced, permuted, other_layout, broadcast, odd_unit_axes };
enum class EmptyLevel { none, batch, channels, filters, size };
enum class LengthLevel { small, power_of_two, smooth, large_prime, long_power_of_two, long_any };
enum class AxesLevel { all, last, one, some, shuffled, none };

class Recipe {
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
class RecipeWeights {
 public:
  explicit RecipeWeights(Op op);

  /// Features are switched off in groups (geometry, epilogue, storage), so that cases with none of a group and cases
  /// with several of it are both common: swarm testing, after Groce et al., ISSTA 2012.
  [[nodiscard]] Recipe draw(Dice& dice) const;
  /// The first level of every factor that is still drawn.
  [[nodiscard]] Recipe plainest() const;

  /// 1 for a factor that the op lacks.
  [[nodiscard]] int level_count(Factor factor) const;
  void exclude(Factor factor, int level);

 private:
  std::array<std::vector<int>, factor_count> weights_;
};

}  // namespace kerncheck
