#include "ops/product/family.hpp"

#include <algorithm>
#include "core/limits.hpp"
#include "ops/case_text.hpp"
#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {

Roles ProductFamily::roles(const Case& problem) const {
  if (output_role(problem.op) == Role::bias) return {Role::y, Role::bias};
  Roles roles{Role::x, Role::w, Role::y};
  if (problem.epilogue().bias) roles.push_back(Role::bias);
  for (const Step& step : problem.epilogue().steps) {
    if (step.has_tensor() && std::ranges::count(roles, step.role) == 0) roles.push_back(step.role);
  }
  return roles;
}

bool ProductFamily::reads_old_output(const Case& problem) const { return problem.epilogue().beta != 0.0; }

Steps ProductFamily::pointwise_chain(const Case& problem) const {
  Steps chain = problem.epilogue().steps;
  const Activation activation = problem.epilogue().activation;
  if (activation == Activation::none) return chain;
  for (Step& step : chain) step.source += step.operand == StepOperand::step ? 1 : 0;
  static_assert(static_cast<Pointwise>(Activation::tanh) == Pointwise::tanh);
  chain.insert(chain.begin(), {.fn = static_cast<Pointwise>(activation)});
  return chain;
}

DType ProductFamily::bias_dtype(const Case& problem) const {
  return problem.epilogue().quantization ? DType::i32 : problem.storage[Role::y].dtype;
}

int64_t output_channels(const Case& problem) { return shape_of(problem, Role::bias)[0]; }

bool mend_epilogue(Case& problem) {
  ProductEpilogue& epilogue = problem.epilogue();
  for (size_t i = epilogue.steps.size(); i-- > 0;) {
    if (epilogue.steps[i].fn == Pointwise::none) erase_step(epilogue.steps, i);
  }
  const Steps before = epilogue.steps;
  if (!assign_roles(epilogue.steps)) return false;
  ByRole<Storage> kept;
  for (const Role role : roles_of(problem)) {
    const Step* step = step_with_tensor(epilogue.steps, role);
    kept[role] = problem.storage[step == nullptr ? role : before[step - epilogue.steps.data()].role];
    if (!has_own_dtype(role)) kept[role].dtype = Storage{}.dtype;
  }
  problem.storage = std::move(kept);
  if (!epilogue.quantization) return true;
  const auto channels = static_cast<size_t>(std::max<int64_t>(1, output_channels(problem)));
  const auto fit = [&](auto& values) {
    const size_t given = values.size();
    if (given == 1) return true;
    if (channels > longest_field_list) return false;
    values.resize(channels, 1);
    for (size_t i = given; i < channels && given > 0; ++i) values[i] = values[i % given];
    return true;
  };
  return fit(epilogue.quantization->w_zero_point) && fit(epilogue.quantization->scale);
}

void validate_epilogue(const Case& problem) {
  const ProductEpilogue& epilogue = problem.epilogue();
  const Role output = output_role(problem.op);
  const auto needs = [&](bool has, std::string_view key, bool is_real) {
    require(!has || output == Role::y, "{} is only for ops that write y, and {} writes {}", key, name_of(problem.op),
            name_of(output));
    require(!has || !is_real || !is_complex(dtype_of(problem, output)), "{} needs a real y, but its dtype is {}", key,
            name_of(dtype_of(problem, output)));
  };
  needs(epilogue.bias, "bias", false);
  needs(epilogue.activation != Activation::none, "activation", true);
  needs(!epilogue.steps.empty(), "epilogue", true);
  needs(epilogue.quantization.has_value(), "quantization", false);
  if (epilogue.quantization) validate_quantization(problem);
  if (is_complex(dtype_of(problem, output))) return;
  const auto require_real = [&](bool real, std::string_view what) {
    require(real, "dtype of the output {} is {}, but it must be complex because {} is", name_of(output),
            name_of(dtype_of(problem, output)), what);
  };
  for (const Role role : row_of(problem.op).inputs) require_real(!is_complex(dtype_of(problem, role)), name_of(role));
  require_real(epilogue.alpha.imag() == 0, "alpha");
  require_real(epilogue.beta.imag() == 0, "beta");
}

void add_epilogue_words(std::vector<std::string>& words, const Case& problem) {
  const ProductEpilogue& epilogue = problem.epilogue();
  if (epilogue.alpha != 1.0) words.push_back("alpha=" + scalar_text(epilogue.alpha));
  if (epilogue.beta != 0.0) words.push_back("beta=" + scalar_text(epilogue.beta));
  if (epilogue.bias) words.emplace_back("bias");
  if (epilogue.activation != Activation::none) words.emplace_back(name_of(epilogue.activation));
  if (epilogue.quantization) std::ranges::move(quantization_words(*epilogue.quantization), std::back_inserter(words));
  if (!epilogue.steps.empty()) words.push_back("epilogue=" + steps_text(epilogue.steps));
}

double flops_per_term(const Case& problem) {
  double flops = 2;
  for (const Role role : factor_roles(problem.op)) flops *= is_complex(dtype_of(problem, role)) ? 2 : 1;
  return flops;
}

}  // namespace kerncheck
