#include "properties/generate/draw.hpp"

#include <rapidcheck.h>

#include "ops/geometry.hpp"
#include "properties/diagnose/smaller_cases.hpp"

namespace kerncheck {
namespace {

Case draw_once(Chooser& choose) {
  const Op op = choose.order.op;
  Case problem{.op = op};
  if (!is_conv(op)) problem.parameters = Fft{};
  draw_dtypes(choose, problem);
  (is_conv(op) ? draw_conv : draw_fft)(choose, problem);
  return problem;
}

/// Roughly the time that judging takes, in output elements.
double judging_cost(const Case& problem) {
  double cost = operation_count(problem) / 16;
  for (const Role role : roles_of(problem)) {
    cost += static_cast<double>(element_count(shape_of(problem, role))) * (role == output_role(problem.op) ? 1 : 0.2);
  }
  return cost;
}

/// Padding, strides and dilation can blow a case up. The same recipe is drawn again under a rising limit, so that its
/// features stay, and those that need room get it.
Case draw_affordable(Chooser& choose) {
  double limit = choose.percent(2) ? 20'000 : 600;
  if (choose.order.layer) limit = 5'000;
  if (choose.order.long_axis) limit = 1.5 * static_cast<double>(choose.order.long_axis->volume());
  Case cheapest = draw_once(choose);
  for (double cost = judging_cost(cheapest); cost > limit; limit *= 1.5) {
    Case other = draw_once(choose);
    const double other_cost = judging_cost(other);
    if (other_cost >= cost) continue;
    cheapest = std::move(other);
    cost = other_cost;
  }
  return cheapest;
}

}  // namespace

rc::Gen<Case> case_generator(const DrawOrder& order) {
  return [order](const rc::Random& random, int /*size*/) {
    Chooser choose(random, order);
    Case problem = draw_affordable(choose);
    draw_storage(choose, problem);
    return rc::shrinkable::shrinkRecur(
        std::move(problem), [](const Case& larger) { return rc::seq::fromContainer(smaller_cases(larger)); });
  };
}

}  // namespace kerncheck
