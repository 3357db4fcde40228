#include "reference/epilogue.hpp"

#include "ops/product/family.hpp"

namespace kerncheck::reference {

Epilogue::Epilogue(const Case& problem, const Operands& operands)
    : blend_(blend_of(problem)),
      operands_(operands),
      output_(output_role(problem.op)),
      stored_(dtype_of(problem, output_)),
      needs_long_double_(needs_long_double(problem)),
      quantization_(problem.epilogue().quantization),
      chain_(pointwise_chain(problem)) {
  if (output_ != Role::y) return;
  const Dims shape = shape_of(problem, Role::y);
  channel_stride_ = packed_strides(shape)[channel_axis(problem)];
  channels_ = shape[channel_axis(problem)];
}

bool Epilogue::do_rules_agree(int64_t index, Scalar product) const {
  return is_far_from_tie(blended(index, product).real(), quantization_.value().scale_of(channel_of(index)));
}

double Epilogue::requantized(int64_t index, int64_t sum, Requantizer requantize) const {
  const Quantization& quantization = quantization_.value();
  return stored_(requantize(sum, quantization.scale_of(channel_of(index))) +
                 static_cast<double>(quantization.y_zero_point));
}

double Epilogue::given_operand(int64_t index, const Step& step) const {
  switch (step.operand) {
    case StepOperand::element: return operands_[step.role][index].real();
    case StepOperand::channel: return operands_[step.role][channel_of(index)].real();
    case StepOperand::tensor: return operands_[step.role][0].real();
    case StepOperand::step:
    case StepOperand::none:
    case StepOperand::value: break;
  }
  return step.value;
}

template <class Real>
std::complex<Real> Epilogue::output(int64_t index, std::complex<Real> product, Requantizer requantize) const {
  const std::complex<Real> value = argument(index, product, requantize);
  if (chain_.empty()) return value;
  ChainValues<Real> values;
  fill_chain_values(index, value.real(), values);
  return values[chain_.size()];
}

WideScalar Epilogue::apply(int64_t index, WideScalar product, Requantizer requantize) const {
  return needs_long_double_ ? output(index, product, requantize) : output(index, Scalar(product), requantize);
}

// Flattened, as a value takes longer on its way through memory than in these few sums.
[[gnu::flatten]] WideValues Epilogue::apply(const WideValues& products) const {
  if (blend_.alpha == 1.0 && blend_.beta == 0.0 && !blend_.has_bias && !quantization_ && chain_.empty())
    return products;
  return products.visit([&](auto values) {
    for (int64_t i = 0; auto& value : values) value = output(i++, value, requantized_exactly);
    return WideValues(std::move(values));
  });
}

}  // namespace kerncheck::reference
