#include "properties/generate/draw.hpp"

#include "ops/geometry.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

void assign_dtypes(Case& problem, const DTypes& types) {
  const auto [first, second] = factor_roles(problem.op);
  problem.storage[first].dtype = types[0];
  problem.storage[second].dtype = types[1];
  problem.storage[output_role(problem.op)].dtype = types[2];
}

bool are_dtypes_permitted(const Chooser& choose, const Case& problem) {
  const auto permits = [&](Attribute attribute, Role role) {
    return !applies_to(attribute, problem.op) ||
           choose.permits(attribute, static_cast<double>(dtype_of(problem, role)));
  };
  const std::optional<DType> common = common_dtype(problem);
  return choose.permits(Attribute::dtype, common ? static_cast<double>(*common) : mixed_dtype) &&
         permits(Attribute::x_dtype, Role::x) && permits(Attribute::w_dtype, Role::w) &&
         permits(Attribute::y_dtype, Role::y);
}

/// Roughly the time that judging takes, in output elements.
double judging_cost(const Case& problem) {
  double cost = operation_count(problem) / 16;
  for (const Role role : roles_of(problem)) {
    cost += elements_in(problem, role) * (role == output_role(problem.op) ? 1 : 0.2);
  }
  return cost;
}

/// Padding, strides and dilation can blow a case up. Its numbers are drawn again under a rising limit, so that its
/// features stay, and those that need room get it.
Case draw_affordable(Chooser& choose) {
  const DrawStrategy& drawing = strategy_of(choose.request.op).drawing;
  double limit = choose.percent(2) ? 20'000 : 600;
  if (choose.request.layer) limit = 5'000;
  if (choose.request.long_axis) limit = 1.5 * static_cast<double>(choose.request.long_axis->volume());
  Case cheapest = drawing.draw(choose);
  for (double cost = judging_cost(cheapest); cost > limit; limit *= 1.5) {
    Case other = drawing.draw(choose);
    const double other_cost = judging_cost(other);
    if (other_cost >= cost) continue;
    cheapest = std::move(other);
    cost = other_cost;
  }
  return cheapest;
}

}  // namespace

void draw_dtypes(Chooser& choose, Case& problem, DTypes (*wished)(Chooser&), bool (*suits_op)(const DTypes&, Op)) {
  if (const Case* leader = choose.request.leader) {
    for (const Role role : {Role::x, Role::w, Role::y}) problem.storage[role].dtype = dtype_of(*leader, role);
    return;
  }
  const DTypes wish = wished(choose);
  assign_dtypes(problem, wish);
  if (are_dtypes_permitted(choose, problem)) return;

  std::vector<DTypes> uniform;
  std::vector<DTypes> mixed;
  for (const DType first : all_of_enum<DType>()) {
    for (const DType second : all_of_enum<DType>()) {
      for (const DType output : all_of_enum<DType>()) {
        const DTypes types{first, second, output};
        if (!suits_op(types, problem.op)) continue;
        assign_dtypes(problem, types);
        if (are_dtypes_permitted(choose, problem)) (common_dtype(problem) ? uniform : mixed).push_back(types);
      }
    }
  }
  const std::vector<DTypes>& choices = mixed.empty() || (!uniform.empty() && choose.percent(70)) ? uniform : mixed;
  assign_dtypes(problem, choices.empty() ? wish : choose.one_of(choices));
}

Case draw_case(const DrawRequest& request, const rc::Random& random) {
  Chooser choose(random, request);
  Case problem = draw_affordable(choose);
  draw_storage(choose, problem);
  return problem;
}

}  // namespace kerncheck
