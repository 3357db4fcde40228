#include "reference/epilogue.hpp"

#include "reference/precision.hpp"

namespace kerncheck::reference {

Epilogue::Epilogue(const Case& problem, const Blend& blend, const Operands& operands)
    : blend_(blend),
      old_(operands[output_role(problem.op)]),
      bias_(operands[Role::bias]),
      bias_stride_(packed_strides(shape_of(problem, output_role(problem.op)))[blend.bias_axis.value_or(0)]),
      chain_(pointwise_chain(problem)) {}

WideScalar Epilogue::scaled_old(int64_t index) const {
  return blend_.beta == 0.0 ? 0 : scaled(blend_.beta, old_[index]);
}

WideScalar Epilogue::bias(int64_t index) const {
  return blend_.bias_axis ? WideScalar(bias_[index / bias_stride_ % std::ssize(bias_)]) : 0;
}

WideScalar Epilogue::apply(int64_t index, WideScalar product) const {
  WideScalar value = scaled(blend_.alpha, product) + scaled_old(index) + bias(index);
  for (const Pointwise function : chain_) value = row_of(function).value(value.real());
  return value;
}

std::vector<WideScalar> Epilogue::apply(const std::vector<ProductSum>& sums) const {
  std::vector<WideScalar> output;
  output.reserve(sums.size());
  for (const ProductSum& product : sums) output.push_back(apply(std::ssize(output), product.sum));
  return output;
}

}  // namespace kerncheck::reference
