#include "properties/diagnose/hypotheses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/case_text.hpp"
#include "ops/geometry.hpp"
#include "properties/edit/case_edit.hpp"
#include "properties/judge/allowance.hpp"
#include "reference/evaluate.hpp"

namespace kerncheck {
namespace {

/// A case and its inputs, to be changed as a mistaken kernel would see them.
struct Misreading {
  Case problem;
  Operands inputs;

  Conv& conv() { return problem.conv(); }
  Values& old_output() { return inputs[output_role(problem.op)]; }
};

struct Hypothesis {
  std::string text;
  std::function<void(Misreading&)> misread;
};

void conjugate(Values& values) {
  for (Scalar& value : values) value = std::conj(value);
}

void scale(Values& values, Scalar factor) {
  for (Scalar& value : values) value *= factor;
}

/// Zeroes the elements of a tensor for which `is_dropped(shape, coordinates)`.
template <class IsDropped>
void drop_where(Misreading& m, Role role, IsDropped is_dropped) {
  const Dims shape = shape_of(m.problem, role);
  for_each_element(shape, [&](int64_t index, const Dims& at) {
    if (is_dropped(shape, at)) m.inputs[role][index] = 0;
  });
}

void reverse_old_output(Misreading& m) {
  Values& old = m.old_output();
  const int64_t plane = packed_strides(shape_of(m.problem, output_role(m.problem.op)))[1];
  for (auto first = old.begin(); first != old.end(); first += plane) std::reverse(first, first + plane);
}

/// Keeps the output's shape while the taps move.
void ignore_dilation(Misreading& m) {
  for (size_t i = 0; i < m.conv().axes.size(); ++i) {
    ConvAxis& axis = m.conv().axes[i];
    axis.high -= (axis.dilation - 1) * (m.conv().w_shape[2 + i] - 1);
    axis.dilation = 1;
  }
}

void add_dropped_terms(std::vector<Hypothesis>& hypotheses, Op op) {
  // The tensor and axis of each sum's channels, or for the filter gradient its batch.
  const Role role = op == Op::conv_backward_filter ? Role::y : Role::w;
  const size_t axis = op == Op::conv_forward ? 1 : 0;
  std::string_view what = op == Op::conv_backward_data ? "filter" : "channel";
  if (op == Op::conv_backward_filter) what = "image";
  const auto dropping = [=](auto is_dropped) {
    return [=](Misreading& m) {
      const int64_t parts = role == Role::w && axis == 0 ? m.conv().groups : 1;
      drop_where(m, role, [&](const Dims& shape, const Dims& at) {
        return is_dropped(shape[axis] / parts, at[axis] % (shape[axis] / parts));
      });
    };
  };
  for (const int64_t width : {64, 32, 16, 8, 4, 2}) {
    hypotheses.push_back({fmt::format("the {}s past the last multiple of {} were left out of the sum", what, width),
                          dropping([=](int64_t count, int64_t i) { return i >= count / width * width; })});
  }
  hypotheses.push_back({fmt::format("the last {} was left out of the sum", what),
                        dropping([](int64_t count, int64_t i) { return i == count - 1; })});
  hypotheses.push_back({fmt::format("only the first {} was summed", what),
                        dropping([](int64_t /*count*/, int64_t i) { return i > 0; })});
  hypotheses.push_back({fmt::format("only the last {} was summed", what),
                        dropping([](int64_t count, int64_t i) { return i < count - 1; })});
  const auto is_last = [](const Dims& shape, const Dims& at) { return at.back() == shape.back() - 1; };
  if (role == Role::w)
    hypotheses.push_back(
        {"the last tap was left out of the sum", [=](Misreading& m) { drop_where(m, Role::w, is_last); }});
  hypotheses.push_back({"the border of the input, its last column, was left out",
                        [=](Misreading& m) { drop_where(m, factor_roles(op)[0], is_last); }});
}

std::vector<Hypothesis> conv_hypotheses(Op op) {
  const std::array<Role, 2> factors = factor_roles(op);
  const bool conjugates = op == Op::conv_backward_data || op == Op::conv_backward_filter;
  std::vector<Hypothesis> hypotheses{
      {"the filter was flipped: the other mode was computed",
       [](Misreading& m) {
         m.conv().mode = m.conv().mode == Mode::convolution ? Mode::cross_correlation : Mode::convolution;
       }},
      {fmt::format(fmt::runtime(conjugates ? "the conjugate of {} is missing" : "{} was conjugated"),
                   name_of(factors[1])),
       [=](Misreading& m) { conjugate(m.inputs[factors[1]]); }},
      {fmt::format("{} was conjugated", name_of(factors[0])), [=](Misreading& m) { conjugate(m.inputs[factors[0]]); }},
      {"the wrong operand was conjugated",
       [=](Misreading& m) { std::ranges::for_each(factors, [&](Role role) { conjugate(m.inputs[role]); }); }},
      {"the old output was reversed along the spatial axes before it was added", reverse_old_output},
      {"beta was ignored: the old output was dropped", [](Misreading& m) { m.conv().beta = 0; }},
      {"beta was ignored: the old output was added as it was",
       [](Misreading& m) { m.conv().beta = m.conv().beta == 0.0 ? 0 : 1; }},
      {"beta was applied twice", [](Misreading& m) { m.conv().beta *= m.conv().beta; }},
      {"the old output was added twice", [](Misreading& m) { m.conv().beta *= 2; }},
      {"alpha was ignored", [](Misreading& m) { m.conv().alpha = 1; }},
      {"alpha was applied twice", [](Misreading& m) { m.conv().alpha *= m.conv().alpha; }},
      {"alpha was applied to the old output too", [](Misreading& m) { m.conv().beta *= m.conv().alpha; }},
      {"alpha was applied to the bias too", [](Misreading& m) { scale(m.inputs[Role::bias], m.conv().alpha); }},
      {"the imaginary parts of alpha and beta were dropped",
       [](Misreading& m) {
         m.conv().alpha.imag(0);
         m.conv().beta.imag(0);
       }},
      {"the bias is missing", [](Misreading& m) { m.conv().bias = false; }},
      {"the bias was added twice", [](Misreading& m) { scale(m.inputs[Role::bias], 2); }},
      {"the activation is missing", [](Misreading& m) { m.conv().activation = Activation::none; }},
      {"the low and high padding were swapped",
       [](Misreading& m) { std::ranges::for_each(m.conv().axes, [](ConvAxis& a) { std::swap(a.low, a.high); }); }},
      {"the dilation was ignored", ignore_dilation},
  };
  add_dropped_terms(hypotheses, op);
  return hypotheses;
}

std::vector<Hypothesis> fft_hypotheses() {
  std::vector<Hypothesis> hypotheses{
      {"the transform went the other way", [](Misreading& m) { m.problem.fft().forward = !m.problem.fft().forward; }},
      {"the normalisation is missing", [](Misreading& m) { m.problem.fft().norm = Norm::none; }},
      {"it was normalised by n", [](Misreading& m) { m.problem.fft().norm = Norm::by_n; }},
      {"it was normalised by sqrt(n)", [](Misreading& m) { m.problem.fft().norm = Norm::by_sqrt_n; }},
      {"the input was conjugated", [](Misreading& m) { conjugate(m.inputs[Role::x]); }},
  };
  return hypotheses;
}

bool reproduces(const Hypothesis& hypothesis, const FailingTrial& sample) {
  Misreading misreading{sample.problem(), sample.failure().judge->inputs()};
  hypothesis.misread(misreading);
  if (misreading.problem == sample.problem() && misreading.inputs == sample.failure().judge->inputs()) return false;
  const std::vector<WideScalar> supposed = reference::evaluate(misreading.problem, misreading.inputs);
  return could_be(sample, {supposed.begin(), supposed.end()});
}

/// Any mistake that leaves out every term fits an output with no products in it.
bool leaves_some_terms(const Hypothesis& hypothesis, const FailingTrial& sample) {
  Misreading misreading{sample.problem(), sample.failure().judge->inputs()};
  hypothesis.misread(misreading);
  return !is_conv(sample.problem().op) || std::ranges::all_of(factor_roles(sample.problem().op), [&](Role role) {
    return std::ranges::count(misreading.inputs[role], 0.0) < std::ssize(misreading.inputs[role]) ||
           misreading.inputs[role].empty();
  });
}

/// The factor is fitted to the first sample by least squares, and must then fit them all.
std::string matching_scale(std::span<const FailingTrial> samples) {
  Scalar overlap;
  double energy = 0;
  const Failure& first = samples.front().failure();
  for (size_t i = 0; i < first.got.size(); ++i) {
    const Scalar exact(first.judge->exact()[i]);
    overlap += first.got[i] * std::conj(exact);
    energy += squared_size(exact);
  }
  const Scalar factor = overlap / energy;
  const auto fits = [&](const FailingTrial& sample) {
    Values supposed(sample.failure().judge->exact().begin(), sample.failure().judge->exact().end());
    scale(supposed, factor);
    return could_be(sample, supposed);
  };
  if (!is_finite(factor) || !std::ranges::all_of(samples, fits)) return "";
  if (factor == 0.0) return "the output is all zeros";
  const bool is_real = std::abs(factor.imag()) < 1e-3 * std::abs(factor.real());
  return fmt::format(
      "the scale is off by a constant, {}",
      is_real ? fmt::format("{:.4g}", factor.real()) : fmt::format("{:.4g}{:+.4g}i", factor.real(), factor.imag()));
}

}  // namespace

bool could_be(const FailingTrial& failing, const Values& supposed) {
  const Judge& right = *failing.failure().judge;
  // Judged as rounding data: a supposed answer need not be a whole number.
  const Judge mistaken(failing.problem(), right.inputs(), Probe::rounding, supposed);
  return mistaken.judge(failing.failure().got, failing.outcome.algorithm).passed();
}

std::string matching_mistake(std::span<const FailingTrial> samples) {
  const Op op = samples.front().problem().op;
  for (const Hypothesis& hypothesis : is_conv(op) ? conv_hypotheses(op) : fft_hypotheses()) {
    if (std::ranges::all_of(samples, [&](const FailingTrial& sample) { return reproduces(hypothesis, sample); }) &&
        std::ranges::any_of(samples, [&](const FailingTrial& sample) { return leaves_some_terms(hypothesis, sample); }))
      return hypothesis.text;
  }
  return matching_scale(samples);
}

}  // namespace kerncheck
