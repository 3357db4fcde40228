#include "properties/matmul/strategy.hpp"
#include "reference/matmul.hpp"

namespace kerncheck {
namespace {

struct MatmulSums : SumOfProducts {
  ProductForm form_of(const Case& problem) const override { return matmul_form(problem); }

  std::vector<reference::ProductSums> sums(const Case& problem, reference::OperandSets inputs) const override {
    return reference::matmul_sums(problem, inputs);
  }
};

const MatmulSums matmul_sums;

}  // namespace

ProductForm matmul_form(const Case& problem) {
  const Dims& w_shape = problem.matmul().w_shape;
  return {.blend = reference::blend_of(problem),
          .longest_sum = problem.matmul().k(),
          .unsummed_axis = w_shape.size() - 1,
          .blocks = element_count({w_shape.begin(), w_shape.end() - 2}),
          .batch_axes = w_shape.size() - 2};
}

const ErrorModel& matmul_errors = matmul_sums;

}  // namespace kerncheck
