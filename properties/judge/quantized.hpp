#pragma once

#include "properties/judge/sum_of_products.hpp"

// The data and the verdict of a quantized product. Its sums are integers, so nothing is allowed but a choice of rule.
namespace kerncheck {

/// The whole output must follow one rule: the declared one, or with `any`, whichever it follows best.
Judgement judge_quantized(const Judge& judge, const Values& got, Requantization declared);

/// The rms of a sum of so many terms, whose factors lie up to `reach` from their zero points.
double typical_quantized_sum(const Case& problem, int64_t terms, int reach);
/// The `reach` at which factors span their whole range, wherever their zero points are.
constexpr int whole_byte_reach = 255;

DataPlan quantized_plan(const Case& problem, const ProductForm& form, Probe probe);

/// Moves each channel's bias so that one of its outputs comes as near to a tie as its scale lets it.
void aim_at_ties(const Case& problem, const reference::ProductSums& sums, uint64_t key, Operands& inputs);

}  // namespace kerncheck
