#pragma once

#include "properties/generate/draw.hpp"

namespace kerncheck {

// The levels of its factors. The first is the plainest.
enum class TapLevel { small, one, three, wide };
enum class PaddingLevel { none, symmetric, asymmetric, same, valid, wide, negative };
enum class GroupLevel { one, several, depthwise };
enum class ScalarLevel { neutral, simple, exact, inexact, complex };
enum class EmptyLevel { none, batch, channels, filters, size };

enum class LayerKind { dense, first, grouped, depthwise };

/// A convolution as networks have it, the same on every axis. Kernels have paths of their own for these, and each is a
/// conjunction of too many numbers to turn up by chance.
struct Layer {
  LayerKind kind = LayerKind::dense;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  int64_t most_rank = 3;

  /// With fewer, the first tap meets nothing but padding.
  [[nodiscard]] int64_t outputs_to_use_every_tap() const { return 1 + (padding + stride - 1) / stride; }
};

/// They take turns, so that every run has each of them several times.
const Layer& layer_at(uint64_t turn);

/// All but the dtypes, which it has already.
void draw_conv(Chooser& choose, Case& problem);

}  // namespace kerncheck
