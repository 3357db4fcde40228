#include "reference/evaluate.hpp"

#include "ops/family.hpp"
#include "ops/geometry.hpp"
#include "reference/convolution.hpp"
#include "reference/fft.hpp"

namespace kerncheck::reference {

std::vector<WideScalar> evaluate(const Case& problem, const Operands& operands) {
  static constexpr ByFamily<decltype(&evaluate)> definitions{{
      {FamilyId::conv, convolution},
      {FamilyId::fft, [](const Case& c, const Operands& in) { return fft(c, in[Role::x]); }},
  }};
  return definitions[problem.op](problem, operands);
}

Values evaluate_rounded(const Case& problem, const Operands& operands) {
  const DType dtype = dtype_of(problem, output_role(problem.op));
  Values output;
  for (const WideScalar value : evaluate(problem, operands)) output.push_back(round_to(dtype, value));
  return output;
}

}  // namespace kerncheck::reference
