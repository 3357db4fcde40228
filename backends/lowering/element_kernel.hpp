#pragma once

#include "backends/lowering/element_access.hpp"

namespace kerncheck::lowering {

/// A real-linear map of a complex value: from_real * re + from_imag * im. It selects, sums, conjugates or scales.
struct Weight {
  Complex from_real{1, 0};
  Complex from_imag{0, 1};
};

constexpr Weight scaled_by(double factor) { return {{factor, 0}, {0, factor}}; }
/// For a real input: its value times re + i im.
constexpr Weight real_times(double re, double im) { return {{re, im}, {}}; }
/// The real number a * re + b * im.
constexpr Weight parts_times(double a, double b) { return {{a, 0}, {b, 0}}; }
constexpr Weight conjugated_times(double factor) { return {{factor, 0}, {0, -factor}}; }

KERNCHECK_HOST_DEVICE inline double activated(Activation activation, double value) {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return value < 0 ? 0 : value;
    case Activation::sigmoid: return 1 / (1 + exp(-value));
    case Activation::tanh: return tanh(value);
  }
  return value;
}

/// The one functor that lowering asks a device to run. For each element, in double precision:
///
///     out = activation(alpha * (sum of weighted terms) + beta * out + bias)
///
/// Copies, conversions, zero fills, Gauss's split and merge, and normalisation are all cases of it.
/// It is passed to a GPU by value, so it holds plain arrays.
// NOLINTBEGIN(modernize-avoid-c-arrays)
struct ElementKernel {
  /// Gauss's trick merges three products.
  static constexpr int most_terms = 3;
  static constexpr int out = most_terms;
  static constexpr int bias = most_terms + 1;
  static constexpr int operand_count = most_terms + 2;

  struct Operand {
    /// Null if absent.
    std::byte* data = nullptr;
    DType dtype = DType::f32;
    int64_t byte_strides[max_rank] = {};
  };

  int64_t count = 0;
  int rank = 0;
  int64_t shape[max_rank] = {};
  Operand operands[operand_count];
  int term_count = 0;
  Weight weights[most_terms];
  Complex alpha{1, 0};
  Complex beta;
  Activation activation = Activation::none;

  /// Computes elements [first, last) in row-major order.
  KERNCHECK_HOST_DEVICE void operator()(int64_t first, int64_t last) const {
    const int inner = rank - 1;
    while (first < last) {
      int64_t offsets[operand_count] = {};
      for (int64_t rest = first, axis = inner; axis >= 0; rest /= shape[axis--]) {
        for (int i = 0; i < operand_count; ++i) offsets[i] += rest % shape[axis] * operands[i].byte_strides[axis];
      }
      const int64_t row_end = first - first % shape[inner] + shape[inner];
      for (; first < last && first < row_end; ++first) {
        compute(offsets);
        for (int i = 0; i < operand_count; ++i) offsets[i] += operands[i].byte_strides[inner];
      }
    }
  }

 private:
  KERNCHECK_HOST_DEVICE Complex read(int i, const int64_t* offsets) const {
    return load(operands[i].dtype, operands[i].data + offsets[i]);
  }

  KERNCHECK_HOST_DEVICE void compute(const int64_t* offsets) const {
    Complex value;
    for (int i = 0; i < term_count; ++i) {
      const Complex term = read(i, offsets);
      value = value + weighted(weights[i].from_real, term.real) + weighted(weights[i].from_imag, term.imag);
    }
    value = alpha * value;
    if (beta.real != 0 || beta.imag != 0) value = value + beta * read(out, offsets);
    if (operands[bias].data != nullptr) value = value + read(bias, offsets);
    value.real = activated(activation, value.real);
    store(operands[out].dtype, operands[out].data + offsets[out], value);
  }

  /// A weight of 0 leaves a part out, even an infinite one.
  KERNCHECK_HOST_DEVICE static Complex weighted(Complex weight, double part) {
    return {weight.real == 0 ? 0 : weight.real * part, weight.imag == 0 ? 0 : weight.imag * part};
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

/// Runs a kernel on a device, in order with the other work on `stream`.
using ForEach = void (*)(const ElementKernel& kernel, void* stream);

}  // namespace kerncheck::lowering
