#include "reference/epilogue.hpp"

#include "ops/product/family.hpp"
#include "reference/precision.hpp"

namespace kerncheck::reference {

Epilogue::Epilogue(const Case& problem, const Operands& operands)
    : blend_(blend_of(problem)),
      operands_(operands),
      output_(output_role(problem.op)),
      dtype_(dtype_of(problem, output_)),
      quantization_(problem.epilogue().quantization),
      chain_(pointwise_chain(problem)) {
  if (output_ != Role::y) return;
  const Dims shape = shape_of(problem, Role::y);
  channel_stride_ = packed_strides(shape)[channel_axis(problem)];
  channels_ = shape[channel_axis(problem)];
}

WideScalar Epilogue::scaled_old(int64_t index) const {
  return blend_.beta == 0.0 ? 0 : scaled(blend_.beta, operands_[output_][index]);
}

WideScalar Epilogue::bias(int64_t index) const {
  return blend_.has_bias ? WideScalar(operands_[Role::bias][channel_of(index)]) : 0;
}

WideScalar Epilogue::blended(int64_t index, WideScalar product) const {
  return scaled(blend_.alpha, product) + scaled_old(index) + bias(index);
}

bool Epilogue::do_rules_agree(int64_t index, WideScalar product) const {
  return is_far_from_tie(static_cast<double>(blended(index, product).real()),
                         quantization_.value().scale_of(channel_of(index)));
}

WideScalar Epilogue::argument(int64_t index, WideScalar product, Requantizer requantize) const {
  const WideScalar value = blended(index, product);
  if (!quantization_) return value;
  const double rounded = requantize(static_cast<int64_t>(value.real()), quantization_->scale_of(channel_of(index)));
  return round_to(dtype_, rounded + static_cast<double>(quantization_->y_zero_point)).real();
}

long double Epilogue::operand(int64_t index, const Step& step, const ChainValues& values) const {
  switch (step.operand) {
    case StepOperand::element: return operands_[step.role][index].real();
    case StepOperand::channel: return operands_[step.role][channel_of(index)].real();
    case StepOperand::tensor: return operands_[step.role][0].real();
    case StepOperand::step: return values[step.source];
    case StepOperand::none:
    case StepOperand::value: break;
  }
  return step.value;
}

ChainValues Epilogue::chain_values(int64_t index, long double argument) const {
  ChainValues values{argument};
  for (size_t i = 0; i < chain_.size(); ++i) {
    const Step& step = chain_[i];
    values[i + 1] = row_of(step.fn).definition.value(values[i], operand(index, step, values), step.upper_bound);
  }
  return values;
}

// Flattened, as a long double takes longer on its way through memory than in these few sums.
[[gnu::flatten]] WideScalar Epilogue::apply(int64_t index, WideScalar product, Requantizer requantize) const {
  const WideScalar value = argument(index, product, requantize);
  return chain_.empty() ? value : chain_values(index, value.real())[chain_.size()];
}

[[gnu::flatten]] std::vector<WideScalar> Epilogue::apply(const std::vector<ProductSum>& sums) const {
  std::vector output(sums.size(), WideScalar{});
  if (blend_.alpha == 1.0 && blend_.beta == 0.0 && !blend_.has_bias && !quantization_ && chain_.empty()) {
    std::ranges::transform(sums, output.begin(), &ProductSum::sum);
    return output;
  }
  for (int64_t i = 0; i < std::ssize(sums); ++i) output[i] = apply(i, sums[i].sum);
  return output;
}

}  // namespace kerncheck::reference
