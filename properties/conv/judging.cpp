#include "ops/conv/family.hpp"
#include "properties/conv/strategy.hpp"
#include "properties/judge/sum_of_products.hpp"
#include "reference/convolution.hpp"

namespace kerncheck {
namespace {

struct ConvSums : SumOfProducts {
  ProductForm form_of(const Case& problem) const override { return conv_form(problem); }

  std::vector<reference::ProductSums> sums(const Case& problem, reference::OperandSets inputs) const override {
    return reference::convolution_sums(problem, inputs);
  }
};

const ConvSums conv_sums;

}  // namespace

ProductForm conv_form(const Case& problem) {
  const bool over_batch = sums_over_batch(problem.op);
  const bool reads_y_alone = problem.op == Op::conv_backward_data || problem.op == Op::conv_backward_bias;
  const bool repeats_padding = problem.conv().padding_mode != PaddingMode::zeros;
  return {.blend = reference::blend_of(problem),
          .longest_sum = longest_sum(problem),
          .thinned = over_batch ? Role::y : Role::w,
          .unsummed_axis = problem.op == Op::conv_forward ? 0U : 1U,
          .unpadded = reads_y_alone ? Role::y : Role::x,
          .blocks = over_batch ? 1 : problem.conv().groups,
          .repeats = problem.op == Op::conv_backward_data ? most_padded_copies(problem) : 1,
          .has_equal_terms = repeats_padding && values_of(Attribute::broadcast, problem)[0] != 0};
}

const ErrorModel& conv_errors = conv_sums;

}  // namespace kerncheck
