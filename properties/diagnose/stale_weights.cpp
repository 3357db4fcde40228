#include "properties/diagnose/stale_weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ops/geometry.hpp"
#include "reports/records/constant_names.hpp"

namespace kerncheck {
namespace {

bool passes_if_constant(TrialRunner& runner, const Trial& trial, const std::set<Role>& roles) {
  const std::vector<Outcome> outcomes = runner.with_constants({roles.begin(), roles.end()}).examine(trial);
  return std::ranges::none_of(outcomes, [](const Outcome& outcome) { return outcome.failure || outcome.refusal; });
}

/// The fewest inputs that make the trial pass, the declared ones among them. None if no declaration does.
std::set<Role> needed_constants(TrialRunner& runner, Trial trial, const std::set<Role>& declared) {
  // A fault that needs luck, or a worn plan, could pass for this one.
  if (trial.rounds > 1 || trial.uses > 0) return {};
  std::set<Role> roles = declared;
  for (const Role role : roles_of(trial.problem)) {
    if (role != Role::x && role != Role::y && role != output_role(trial.problem.op)) roles.insert(role);
  }
  if (roles == declared || !passes_if_constant(runner, trial, roles)) return {};
  for (const Role role : std::set(roles)) {
    if (declared.contains(role)) continue;
    roles.erase(role);
    if (!passes_if_constant(runner, trial, roles)) roles.insert(role);
  }
  // Each probe now has a plan of its own, which would also hide a plan that goes wrong after a few calls.
  constexpr int64_t uses_beyond_all_probes = 12;
  trial.uses = uses_beyond_all_probes;
  return roles != declared && passes_if_constant(runner, trial, roles) ? roles : std::set<Role>{};
}

}  // namespace

std::string stale_weights_text(TrialRunner& runner, std::span<const Trial> failing) {
  const Roles& declaration = runner.backend().description().constant;
  const std::set<Role> declared(declaration.begin(), declaration.end());
  std::set<Role> roles = declared;
  std::vector<std::string> kept;
  std::vector<std::string> names = constant_names(runner.backend().description());
  for (const Trial& trial : failing) {
    for (const Role role : needed_constants(runner, trial, roles)) {
      if (roles.insert(role).second) kept.push_back(tensor_name(trial.problem, role));
    }
    if (kept.empty()) return "";
  }
  names.insert(names.end(), kept.begin(), kept.end());
  return fmt::format(
      R"(the plan kept old weights: it missed new values of {}. If it packs them, declare "constant": ["{}"])",
      fmt::join(kept, " and "), fmt::join(names, R"(", ")"));
}

}  // namespace kerncheck
