#include "properties/generate/twin.hpp"

#include "ops/geometry.hpp"
#include "properties/edit/case_edit.hpp"

namespace kerncheck {
namespace {

using TwinChange = void (*)(Draft&, Dice&);

template <Attribute Named>
void take_another(Draft& draft, Dice& dice) {
  const auto count = std::ssize(value_names(Named));
  const int64_t shift = dice.between(1, count - 1);
  draft.remap(Named, [&](size_t /*position*/, double old) {
    return static_cast<double>((static_cast<int64_t>(old) + shift) % count);
  });
}

template <Attribute Number, int Usual>
void toggle(Draft& draft, Dice& /*dice*/) {
  draft.remap(Number, [](size_t /*position*/, double old) { return old == Usual ? Usual + 1 : Usual; });
}

void change_alignment(Draft& draft, Dice& dice) {
  const Role role = dice.one_of(roles_of(draft.problem));
  draft.set_offset(role, draft.problem.storage[role].offset == 0 ? dice.one_of({1, 1, 2}) : 0);
}

void change_strides(Draft& draft, Dice& dice) {
  draft.is_void = is_in_place(draft.problem) && draft.problem.op != Op::fft_c2c;
  const Role role = dice.one_of(roles_of(draft.problem));
  std::optional<StridePattern>& pattern = draft.patterns[role];
  if (pattern) return pattern.reset();
  pattern = StridePattern::of(shape_of(draft.problem, role), strides_of(draft.problem, role));
  pattern->gaps[dice.one_of(pattern->order)] += 1;
}

void change_precision(Draft& draft, Dice& /*dice*/) {
  draft.retype([](DType old) { return with_precision(old, real_type(old) == DType::f32 ? DType::f64 : DType::f32); });
}

void change_batch(Draft& draft, Dice& /*dice*/) {
  draft.remap(Attribute::batch, [](size_t /*position*/, double old) { return old > 1 ? old - 1 : old + 1; });
}

void shift_padding(Draft& draft, Dice& /*dice*/) {
  Conv& conv = draft.problem.conv();
  ConvAxis& axis = conv.axes.back();
  const int64_t shift = axis.low > axis.high ? -1 : 1;
  conv.padding_rule.reset();
  axis.low += shift;
  axis.high -= shift;
}

void change_conv_direction(Draft& draft, Dice& dice) {
  draft.is_void = draft.problem.op == Op::conv_transpose;
  draft.problem.op = dice.one_of({Op::conv_forward, Op::conv_backward_data, Op::conv_backward_filter});
}

void change_fft_axes(Draft& draft, Dice& dice) {
  Dims& axes = draft.problem.fft().axes;
  const size_t count = axes.size();
  axes = all_axes(draft.problem.fft().shape.size());
  dice.shuffle(axes);
  axes.resize(count);
}

/// 2k and 2k + 1 have half spectra of one shape.
void change_parity(Draft& draft, Dice& /*dice*/) {
  Fft& fft = draft.problem.fft();
  if (!fft.axes.empty()) fft.shape[fft.axes.back()] ^= 1;
}

void change_placement(Draft& draft, Dice& dice) {
  draft.is_void = draft.problem.op != Op::fft_c2c && (draft.patterns[Role::x] || draft.patterns[Role::y]);
  take_another<Attribute::in_place>(draft, dice);
}

}  // namespace

std::optional<Case> draw_twin(const Case& problem, Dice& dice) {
  using enum Attribute;
  static const std::vector<TwinChange> for_conv{
      change_alignment,     change_alignment,     change_strides,      change_precision,         change_batch,
      take_another<mode>,   take_another<layout>, take_another<bias>,  take_another<activation>, toggle<alpha, 1>,
      toggle<beta, 0>,      toggle<stride, 1>,    toggle<dilation, 1>, toggle<padding, 0>,       shift_padding,
      change_conv_direction};
  static const std::vector<TwinChange> for_fft{
      change_alignment,      change_alignment,   change_strides,   change_precision, change_batch,
      take_another<forward>, take_another<norm>, change_placement, change_fft_axes,  change_parity};
  // An early return for an empty batch is apt to leave a cache half set up.
  const bool is_empty = values_of(batch, problem)[0] == 0;
  const TwinChange change =
      is_empty && dice.percent(70) ? change_batch : dice.one_of(is_conv(problem.op) ? for_conv : for_fft);
  return edited(problem, [&](Draft& draft) { change(draft, dice); });
}

}  // namespace kerncheck
