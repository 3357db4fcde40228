#pragma once

#include "ops/family.hpp"

namespace kerncheck {

/// The gradients conjugate their second input.
inline constexpr OpRow conv_ops[] = {
    {Op::conv_forward, Role::y, {Role::x, Role::w}, "fprop fwd convfwd convfprop"},
    {Op::conv_backward_data, Role::x, {Role::y, Role::w}, "dgrad bwdd bwddata backwarddata convbwddata convdgrad"},
    {Op::conv_backward_filter,
     Role::w,
     {Role::y, Role::x},
     "wgrad wrw bwdw bwdfilter bwdweights backwardfilter backwardweight backwardweights convbwdfilter convwgrad "
     "convbackwardweight convbackwardweights"},
    {Op::conv_transpose, Role::y, {Role::x, Role::w}, "deconv deconvolution transposedconv convtransposed"},
    {Op::conv_backward_bias, Role::bias, {Role::y}, "bgrad dbias backwardbias convbwdbias", true},
};

const Family& conv_family();
std::span<const CaseKey> conv_keys();
std::span<const AttributeRow> conv_attributes();
void validate_conv(const Case& problem);

/// From the axes of a conv_transpose to those of the convolution from its y to its x.
void drop_output_padding(ConvAxes& axes);

/// The gradients of the parameters sum over the batch and the positions of y.
constexpr bool sums_over_batch(Op op) { return op == Op::conv_backward_filter || op == Op::conv_backward_bias; }

/// Each output sums over one count (channels, filters or batch) and over space.
enum class SumAxis { count, space };

/// The attributes whose product is the number of terms, by SumAxis.
std::array<Attribute, 2> summed_attributes(Op op);

/// An edit that makes each sum `terms` long, all along one axis. Returns false if there is no such case.
bool gather_sum(Case& problem, int64_t terms, SumAxis along);

}  // namespace kerncheck
