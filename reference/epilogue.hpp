#pragma once

#include "core/rounding.hpp"
#include "reference/precision.hpp"
#include "reference/product_sums.hpp"
#include "reference/requantization.hpp"

// What follows the sums of any op that sums products.
namespace kerncheck::reference {

struct Blend {
  Scalar alpha = 1;
  Scalar beta = 0;
  bool has_bias = false;
};

inline Blend blend_of(const Case& problem) {
  return {problem.epilogue().alpha, problem.epilogue().beta, problem.epilogue().bias};
}

/// The value that entered each step of a chain so far, and last the one that left it.
template <class Real>
using ChainValues = std::array<Real, most_epilogue_steps + 2>;

/// out = chain(alpha * product + beta * out + bias), or the chain on a quantized product, for the elements of one
/// case's output.
class Epilogue {
 public:
  Epilogue(const Case& problem, const Operands& operands);

  /// Both work in the type that the case's sums have.
  [[nodiscard]] WideScalar apply(int64_t index, WideScalar product, Requantizer requantize = requantized_exactly) const;
  [[nodiscard]] WideValues apply(const WideValues& products) const;

  /// beta * out. The old output is not read if beta is 0.
  template <class Real>
  [[nodiscard]] std::complex<Real> scaled_old(int64_t index) const {
    return blend_.beta == 0.0 ? 0 : scaled<Real>(blend_.beta, std::complex<Real>(operands_[output_][index]));
  }
  [[nodiscard]] Scalar bias(int64_t index) const {
    return blend_.has_bias ? operands_[Role::bias][channel_of(index)] : 0;
  }
  /// What enters the chain.
  template <class Real>
  [[nodiscard]] std::complex<Real> argument(int64_t index, std::complex<Real> product,
                                            Requantizer requantize = requantized_exactly) const {
    const std::complex<Real> value = blended(index, product);
    return quantization_ ? requantized(index, static_cast<int64_t>(value.real()), requantize) : value;
  }

  /// For a quantized case. It may be false although they do.
  [[nodiscard]] bool do_rules_agree(int64_t index, Scalar product) const;

  [[nodiscard]] const Steps& chain() const { return chain_; }
  /// A step's slope, lower bound or right side.
  template <class Real>
  [[nodiscard]] Real operand(int64_t index, const Step& step, const ChainValues<Real>& values) const {
    return step.operand == StepOperand::step ? values[step.source] : given_operand(index, step);
  }
  /// Those past the chain's end are not set.
  template <class Real>
  void fill_chain_values(int64_t index, Real argument, ChainValues<Real>& values) const {
    values[0] = argument;
    for (size_t i = 0; const Step& step : chain_) {
      values[i + 1] = row_of(step.fn).definition.at<Real>(values[i], operand(index, step, values), step.upper_bound);
      ++i;
    }
  }

 private:
  template <class Real>
  [[nodiscard]] std::complex<Real> blended(int64_t index, std::complex<Real> product) const {
    return scaled(blend_.alpha, product) + scaled_old<Real>(index) + std::complex<Real>(bias(index));
  }
  template <class Real>
  [[nodiscard]] std::complex<Real> output(int64_t index, std::complex<Real> product, Requantizer requantize) const;
  [[nodiscard]] double requantized(int64_t index, int64_t sum, Requantizer requantize) const;
  [[nodiscard]] double given_operand(int64_t index, const Step& step) const;
  [[nodiscard]] int64_t channel_of(int64_t index) const { return index / channel_stride_ % channels_; }

  Blend blend_;
  const Operands& operands_;
  Role output_;
  Rounding stored_;
  bool needs_long_double_;
  int64_t channel_stride_ = 1;
  int64_t channels_ = 1;
  std::optional<Quantization> quantization_;
  Steps chain_;
};

}  // namespace kerncheck::reference
