#include "reference/evaluate.hpp"

#include "ops/family.hpp"
#include "ops/geometry.hpp"

namespace kerncheck::reference {

std::vector<WideScalar> evaluate(const Case& problem, const Operands& operands) {
  return piece_of<Definition>(family_id(problem.op)).evaluate(problem, operands).as<long double>();
}

Values evaluate_rounded(const Case& problem, const Operands& operands) {
  const DType dtype = dtype_of(problem, output_role(problem.op));
  Values output;
  for (const WideScalar value : evaluate(problem, operands)) output.push_back(round_to(dtype, value));
  return output;
}

}  // namespace kerncheck::reference
