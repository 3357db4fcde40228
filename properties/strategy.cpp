#include "properties/strategy.hpp"

#include "properties/conv/strategy.hpp"
#include "properties/fft/strategy.hpp"

namespace kerncheck {

const Strategy& strategy_of(FamilyId family) {
  static const ByFamily<Strategy> strategies{{
      {FamilyId::conv, {conv_drawing, conv_shrinking, conv_projecting, conv_explaining, conv_errors}},
      {FamilyId::fft, {fft_drawing, fft_shrinking, fft_projecting, fft_explaining, fft_errors}},
  }};
  return strategies[family];
}

}  // namespace kerncheck
