#include "ops/product/rows.hpp"

#include <fmt/format.h>

#include "core/spellings.hpp"
#include "ops/geometry.hpp"
#include "ops/product/family.hpp"
#include "ops/validate.hpp"

namespace kerncheck::epilogue_rows {
namespace {

template <class Enum>
Enum as_enum(double value) {
  return static_cast<Enum>(static_cast<int>(value));
}

/// With plain parameters that change most values.
Step plain_step(Pointwise function) {
  switch (row_of(function).parameters) {
    case PointwiseParameters::none: break;
    case PointwiseParameters::slope: return {.fn = function, .value = 0.5};
    case PointwiseParameters::bounds: return {.fn = function, .value = 0, .upper_bound = 6};
    case PointwiseParameters::operand: return {.fn = function, .operand = StepOperand::value, .value = 2};
  }
  return {.fn = function};
}

}  // namespace

/// The bias gradient has its bias whatever the key says.
void read_bias(const GivenKey& given, Case& problem) {
  problem.epilogue().bias = read_bool(given.value, given.name) && output_role(problem.op) != Role::bias;
}

void read_activation(const GivenKey& given, Case& problem) {
  const std::string name = read_string(given.value, given.name);
  const std::optional<size_t> function = find_spelling(name, names_in<Pointwise>);
  require(function.value_or(0) < names_in<Activation>.size(),
          "activation is none, relu, sigmoid or tanh; write {} as a step of epilogue", name);
  problem.epilogue().activation = static_cast<Activation>(spelled_index(given.name, name, names_in<Activation>));
}

void read_quantization(const GivenKey& given, Case& problem) {
  if (given.value.is_null() || given.value == "none") return;
  problem.epilogue().quantization = quantization_from_json(given.value, output_channels(problem));
}

Json write_quantization(const Case& problem) {
  const std::optional<Quantization>& quantization = problem.epilogue().quantization;
  return quantization ? quantization_to_json(*quantization) : Json();
}

Numbers get_functions(const Case& problem) {
  const Steps& steps = problem.epilogue().steps;
  return steps.empty() ? one_number(Pointwise::none) : each_number(steps, &Step::fn);
}

/// A step that becomes `none` is dropped when the case is mended.
bool set_function(Case& problem, size_t position, double function) {
  Steps& steps = problem.epilogue().steps;
  if (steps.empty()) steps.emplace_back();
  const auto fn = as_enum<Pointwise>(function);
  Step& step = steps[position];
  if (step.operand != StepOperand::none && row_of(fn).parameters == PointwiseParameters::operand) {
    step.fn = fn;
    return fn != Pointwise::div || step.operand != StepOperand::value || step.value != 0;
  }
  step = plain_step(fn);
  return true;
}

bool set_step_count(Case& problem, size_t /*position*/, double count) {
  if (count < 0 || count > most_epilogue_steps) return false;
  problem.epilogue().steps.resize(static_cast<size_t>(count), plain_step(Pointwise::add));
  return true;
}

/// Of the steps that have one.
Numbers get_operands(const Case& problem) {
  Numbers operands = each_number(problem.epilogue().steps, &Step::operand);
  erase(operands, static_cast<double>(StepOperand::none));
  return operands;
}

bool set_operand(Case& problem, size_t position, double operand) {
  Steps& steps = problem.epilogue().steps;
  const auto step = std::ranges::find_if(steps, [&, seen = size_t{0}](const Step& s) mutable {
    return s.operand != StepOperand::none && seen++ == position;
  });
  const auto kind = as_enum<StepOperand>(operand);
  if (step == steps.end() || kind == StepOperand::none) return false;
  const std::string name =
      step->has_tensor() ? step->tensor : fmt::format("{}{}", name_of(step->fn), step - steps.begin());
  const Role role = step->role;
  *step = {.fn = step->fn, .operand = kind, .value = kind == StepOperand::value ? 2.0 : 0.0};
  if (!step->has_tensor()) return true;
  step->tensor = name;
  step->role = role;
  for (Step& other : steps) other.operand = other.tensor == name ? kind : other.operand;
  return true;
}

Numbers get_granularity(const Case& problem) {
  const std::optional<Quantization>& quantization = problem.epilogue().quantization;
  if (!quantization) return one_number(Granularity::none);
  return one_number(quantization->is_per_channel() ? Granularity::per_channel : Granularity::per_tensor);
}

bool set_granularity(Case& problem, size_t /*position*/, double granularity) {
  std::optional<Quantization>& quantization = problem.epilogue().quantization;
  const auto wanted = as_enum<Granularity>(granularity);
  if (wanted == Granularity::none) {
    quantization.reset();
    return true;
  }
  if (!quantization) quantization.emplace();
  quantization->w_zero_point.resize(1);
  quantization->scale.resize(1, 1);
  if (wanted == Granularity::per_channel) quantization->scale.push_back(quantization->scale[0] / 2);
  return true;
}

Numbers get_w_zero_points(const Case& problem) {
  const std::optional<Quantization>& quantization = problem.epilogue().quantization;
  return quantization ? each_number(quantization->w_zero_point, std::identity{}) : Numbers{0};
}

bool set_w_zero_point(Case& problem, size_t position, double zero_point) {
  std::optional<Quantization>& quantization = problem.epilogue().quantization;
  return quantization && assign_number(quantization->w_zero_point[position], zero_point);
}

}  // namespace kerncheck::epilogue_rows
