#include "hunt/export/extension_code.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "hunt/export/step_formula.hpp"
#include "hunt/export/text_template.hpp"
#include "ops/geometry.hpp"
#include "ops/product/family.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view python_epilogue = R"py(
def epilogue(${parameters}):
[each statements]
    ${variable} = ${value}
[end]
    return v
)py";

constexpr std::string_view julia_epilogue = R"jl(
epilogue = function (${parameters})
[each statements]
    ${variable} = ${value}
[end]
    return v
end)jl";

constexpr std::string_view cpp_epilogue = R"text(
[!has_tensors] const auto epilogue = [](Real v, const std::vector<Real>&) {
[has_tensors] const auto epilogue = [](Real v, const std::vector<Real>& operands) {
[each tensors]
  const Real ${variable} = operands[${number}];
[end]
[each statements]
[is_new]   const Real ${variable} = ${value};
[!is_new]   ${variable} = ${value};
[end]
  return v;
};)text";

constexpr ByDialect epilogue_definitions{python_epilogue, python_epilogue, julia_epilogue, cpp_epilogue};

constexpr ByDialect quantization_values{
    .numpy = "dict(x_zero_point=${x}, w_zero_point=[${w}], y_zero_point=${y}, scale=[${scale}])",
    .julia = "(x_zero_point=${x}, w_zero_point=[${w}], y_zero_point=${y}, scale=Float64[${scale}])",
    .cpp = "Quantization{/*x_zero_point=*/${x}, /*w_zero_point=*/{${w}}, /*y_zero_point=*/${y}, /*scale=*/{${scale}}}"};

/// What a plain loop takes for a key, and what a call gives it.
struct ExtensionSyntax {
  std::string_view keywords;
  std::string_view cpp_parameters;
  ByDialect arguments;
};

/// In the order of extension_facts.
constexpr auto extension_syntax = std::to_array<ExtensionSyntax>({
    {"padding_mode",
     "Padding padding_mode = {}",
     {.numpy = "padding_mode=\"${padding_mode}\"",
      .julia = "padding_mode=:${padding_mode}",
      .cpp = "Padding::${padding_mode}"}},
    {"quantization",
     "const Quantization& quantization = {}",
     {.numpy = "quantization=${quantization}", .julia = "quantization=${quantization}", .cpp = "${quantization}"}},
    {"epilogue, operands",
     "Epilogue epilogue = nullptr, const std::vector<Tensor<Y>>& operands = {}",
     {.numpy = "epilogue=epilogue, operands=[${operands}]",
      .julia = "epilogue=epilogue, operands=Any[${operands}]",
      .cpp = "epilogue, {${operands}}"}},
});
static_assert(extension_syntax.size() == extension_facts.size());

Roles operand_roles(const Case& problem) {
  Roles roles = roles_of(problem);
  erase_if(roles, [](Role role) { return !is_epilogue_tensor(role); });
  return roles;
}

std::string right_side(const Case& problem, const Step& step, const Spelling& spelling) {
  if (step.has_tensor()) return variable_name(problem, step.role);
  return step.operand == StepOperand::step ? fmt::format("v{}", step.source) : spelling.number(step.value);
}

/// A function of the running value v and the operands. `v2` keeps the value that entered step 2.
std::string epilogue_definition(const Case& problem, const Spelling& spelling, Dialect dialect) {
  const Steps& steps = problem.epilogue().steps;
  Json statements = Json::array();
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto takes_it = [&](const Step& step) { return step.operand == StepOperand::step && step.source == i; };
    if (std::ranges::any_of(steps, takes_it))
      statements.push_back({{"variable", fmt::format("v{}", i)}, {"value", "v"}, {"is_new", true}});
    const Json sides{{"a", right_side(problem, steps[i], spelling)}, {"b", spelling.number(steps[i].upper_bound)}};
    statements.push_back(
        {{"variable", "v"}, {"value", filled_in(step_formula(steps[i].fn)[dialect], sides)}, {"is_new", false}});
  }
  std::string parameters = "v";
  Json tensors = Json::array();
  for (const Role role : operand_roles(problem)) {
    parameters += ", " + variable_name(problem, role);
    tensors.push_back({{"variable", variable_name(problem, role)}, {"number", tensors.size()}});
  }
  return filled_in(epilogue_definitions[dialect], {{"parameters", parameters},
                                                   {"statements", statements},
                                                   {"tensors", tensors},
                                                   {"has_tensors", !tensors.empty()}});
}

std::string broadcast_operand(const Case& problem, Role role, const Spelling& spelling) {
  std::string name = variable_name(problem, role);
  const StepOperand per = step_with_tensor(problem.epilogue().steps, role)->operand;
  if (per == StepOperand::element) return name;
  const size_t rank = shape_of(problem, Role::y).size();
  if (spelling.dialect == Dialect::cpp) {
    Dims strides(rank);
    if (per == StepOperand::channel) strides[channel_axis(problem)] = strides_of(problem, role)[0];
    return fmt::format("{{{}.data, y.shape, {}}}", name, spelling.axes(strides));
  }
  Dims shape(rank - channel_axis(problem), 1);
  shape[0] = shape_of(problem, role)[0];
  if (per == StepOperand::tensor || shape.size() == 1) return name;
  if (spelling.dialect == Dialect::julia) return fmt::format("reshape({}, {})", name, spelling.axes(shape));
  return fmt::format("{}.reshape{}", name, spelling.axes(shape));
}

std::string operand_list(const Case& problem, const Spelling& spelling) {
  std::string list;
  for (const Role role : operand_roles(problem))
    list += (list.empty() ? "" : ", ") + broadcast_operand(problem, role, spelling);
  return list;
}

/// A real layer has thousands of scales.
std::string number_list(const auto& numbers) {
  constexpr size_t width = 100;
  const std::string list = fmt::format("{}", fmt::join(numbers, ", "));
  return fmt::format("{}", fmt::join(wrapped(list, ", ", width), "\n    "));
}

std::string quantization_value(const std::optional<Quantization>& quantization, const Spelling& spelling) {
  if (!quantization) return std::string(spelling.absent);
  return filled_in(quantization_values[spelling.dialect], {{"x", quantization->x_zero_point},
                                                           {"w", number_list(quantization->w_zero_point)},
                                                           {"y", quantization->y_zero_point},
                                                           {"scale", number_list(quantization->scale)}});
}

}  // namespace

std::string variable_name(const Case& problem, Role role) {
  return (is_epilogue_tensor(role) ? "operand_" : "") + tensor_name(problem, role);
}

Json extension_settings(const Case& problem, const Spelling& spelling) {
  const ProductEpilogue& epilogue = problem.epilogue();
  return {{"quantized", epilogue.quantization.has_value()},
          {"chained", !epilogue.steps.empty()},
          {"quantization", quantization_value(epilogue.quantization, spelling)},
          {"epilogue", epilogue_definition(problem, spelling, spelling.dialect)},
          {"operands", operand_list(problem, spelling)}};
}

Json extension_arguments(const Json& settings, Dialect dialect) {
  std::string parameters;
  std::string arguments;
  for (size_t i = 0; i < extension_facts.size(); ++i) {
    if (!settings.value(std::string(extension_facts[i]), false)) continue;
    const ExtensionSyntax& syntax = extension_syntax[i];
    parameters += fmt::format(",\n        {}", dialect == Dialect::cpp ? syntax.cpp_parameters : syntax.keywords);
    arguments += ",\n    " + filled_in(syntax.arguments[dialect], settings);
  }
  return {{"more_parameters", parameters}, {"more_arguments", arguments}};
}

std::string torch_steps(const Case& problem) {
  if (problem.epilogue().steps.empty()) return "";
  const std::string operands = operand_list(problem, python_spelling);
  return fmt::format("\n\n{}\nresult = epilogue(result{}{})",
                     epilogue_definition(problem, python_spelling, Dialect::torch), operands.empty() ? "" : ", ",
                     operands);
}

}  // namespace kerncheck
