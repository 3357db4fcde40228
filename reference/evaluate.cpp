#include "reference/evaluate.hpp"

#include "ops/geometry.hpp"
#include "reference/convolution.hpp"
#include "reference/fft.hpp"

namespace kerncheck::reference {

std::vector<WideScalar> evaluate(const Case& problem, const Operands& operands) {
  if (!is_conv(problem.op)) return fft(problem, operands[Role::x]);
  const Epilogue epilogue(problem, operands);
  std::vector<WideScalar> output;
  for (const ProductSum& product : product_sums(problem, operands)) {
    output.push_back(epilogue.apply(std::ssize(output), product.sum));
  }
  return output;
}

Values evaluate_rounded(const Case& problem, const Operands& operands) {
  const DType dtype = dtype_of(problem, output_role(problem.op));
  Values output;
  for (const WideScalar value : evaluate(problem, operands)) output.push_back(round_to(dtype, value));
  return output;
}

}  // namespace kerncheck::reference
