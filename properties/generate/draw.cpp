#include "properties/generate/draw.hpp"

#include <algorithm>
#include <deque>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"
#include "properties/edit/stride_pattern.hpp"
#include "properties/large/large_run.hpp"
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

/// The dtypes that a case of one op can have under some constraints.
struct DTypeChoices {
  std::vector<Constraint> constraints;
  std::vector<DTypes> uniform;
  std::vector<DTypes> mixed;
};

/// Trying every triple costs many times as much as the rest of a draw, and a run has few different domains.
const DTypeChoices& dtype_choices(const Chooser& choose, Case& problem, bool (*suits_op)(const DTypes&, Op)) {
  thread_local std::array<std::deque<DTypeChoices>, enum_size<Op>()> by_op;
  std::deque<DTypeChoices>& known = by_op[static_cast<size_t>(problem.op)];
  const std::vector<Constraint>& constraints = choose.request.region->constraints;
  if (const auto found = std::ranges::find(known, constraints, &DTypeChoices::constraints); found != known.end())
    return *found;
  constexpr size_t most_kept = 64;
  if (known.size() == most_kept) known.pop_back();
  known.push_front({constraints});
  DTypeChoices& choices = known.front();
  for (const DType first : all_of_enum<DType>()) {
    for (const DType second : all_of_enum<DType>()) {
      for (const DType output : all_of_enum<DType>()) {
        const DTypes types{first, second, output};
        if (!suits_op(types, problem.op)) continue;
        assign_dtypes(problem, types);
        if (are_dtypes_permitted(choose, problem))
          (common_dtype(problem) ? choices.uniform : choices.mixed).push_back(types);
      }
    }
  }
  return choices;
}

Dims draw_strides(Chooser& choose, const Case& problem, Role role, StrideLevel level) {
  const Dims shape = shape_of(problem, role);
  const auto rank = std::ssize(shape);
  const std::vector<Dims> layouts =
      rank == 1 && role >= Role::bias
          ? std::vector<Dims>{{0}}
          : strategy_of(problem.op).drawing.layouts(problem, is_epilogue_tensor(role) ? Role::y : role);
  StridePattern pattern{layouts.front(), Dims(rank)};
  // A real layer is judged by projection, and one image of it many times over would prove little.
  const bool needs_own_elements = choose.request.keeps_sizes || role == output_role(problem.op) || is_in_place(problem);
  if (level == StrideLevel::broadcast && (needs_own_elements || !choose.permits(Attribute::broadcast, 1)))
    level = StrideLevel::pitched;
  if (level == StrideLevel::other_layout && layouts.size() == 1) level = StrideLevel::permuted;
  if (level == StrideLevel::pitched && rank == 1) level = StrideLevel::spaced;
  switch (level) {
    case StrideLevel::pitched:
      for (int64_t i = 0; i + 1 < rank; ++i) {
        if (choose.percent(40)) pattern.gaps[pattern.order[i]] = choose.one_of({1, 1, 2, 3, 4, 8});
      }
      pattern.gaps[pattern.order[choose.between(0, rank - 2)]] += 1;
      break;
    case StrideLevel::spaced: pattern.gaps[pattern.order.back()] = choose.one_of({1, 1, 2}); break;
    case StrideLevel::permuted: choose.shuffle(pattern.order); break;
    case StrideLevel::other_layout: pattern.order = layouts.back(); break;
    case StrideLevel::broadcast:
      for (int64_t& gap : pattern.gaps) gap = choose.percent(25) ? StridePattern::broadcast : 0;
      pattern.gaps[choose.between(0, rank - 1)] = StridePattern::broadcast;
      break;
    case StrideLevel::packed:
    case StrideLevel::odd_unit_axes:
    case StrideLevel::count: break;
  }
  Dims strides = pattern.strides_for(shape);
  // An axis of size 1 may have any stride, which fools code that tells layouts apart by them.
  if (level == StrideLevel::odd_unit_axes || choose.percent(15)) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (shape[axis] == 1) strides[axis] = choose.one_of<int64_t>({0, 0, 0, 1, 7, 3 * element_count(shape)});
    }
  }
  return strides == default_strides(problem, role) ? Dims{} : strides;
}

void draw_all_strides(Chooser& choose, Case& problem) {
  // Two views of one memory keep the overlay that the case format gives them.
  if (choose.requires_that(Attribute::contiguous, true) || (is_in_place(problem) && !has_one_view(problem))) return;
  ByRole<StrideLevel> levels{{choose.features.level<StrideLevel>(Factor::x_strides),
                              choose.features.level<StrideLevel>(Factor::w_strides),
                              choose.features.level<StrideLevel>(Factor::y_strides)}};
  if (levels[Role::w] != StrideLevel::packed && choose.percent(30)) levels[Role::bias] = levels[Role::w];
  const Roles roles = roles_of(problem);
  for (const Role role : roles) {
    if (is_epilogue_tensor(role) && choose.percent(60)) levels[role] = levels[choose.one_of({Role::x, Role::y})];
  }
  if (choose.requires_that(Attribute::contiguous, false))
    levels[choose.one_of(roles)] = static_cast<StrideLevel>(choose.between(1, 6));
  if (choose.requires_that(Attribute::broadcast, true)) levels[choose.one_of(roles)] = StrideLevel::broadcast;
  for (const Role role : roles) {
    if (levels[role] != StrideLevel::packed)
      problem.storage[role].strides = draw_strides(choose, problem, role, levels[role]);
  }
  if (is_in_place(problem)) problem.storage[Role::y].strides = problem.storage[Role::x].strides;
}

void draw_offsets(Chooser& choose, Case& problem) {
  const Roles roles = roles_of(problem);
  const Role surely = choose.one_of(roles);
  for (size_t i = 0; i < roles.size(); ++i) {
    const bool is_off = choose.features.has(Factor::offset) && (roles[i] == surely || choose.percent(30));
    const int64_t wish = is_off ? choose.one_of({1, 1, 1, 2, 2, 3, 4, 5, 8, 16}) : 0;
    problem.storage[roles[i]].offset = choose.integer(Attribute::offset, wish, 0, i);
  }
  if (!is_in_place(problem)) return;
  const Role wider = size_of(dtype_of(problem, Role::x)) < size_of(dtype_of(problem, Role::y)) ? Role::y : Role::x;
  set_offset(problem, wider, problem.storage[wider].offset);
}

std::optional<Case> draw_within_memory(Chooser& choose) {
  Case problem = strategy_of(choose.request.op).drawing.draw(choose);
  if (most_elements_but_for_empty_axes(problem) > most_drawn_elements) return std::nullopt;
  return problem;
}

/// Padding, strides and dilation can blow a case up. Its numbers are drawn again under a rising limit, so that its
/// features stay, and those that need room get it.
std::optional<Case> draw_affordable(Chooser& choose) {
  if (choose.request.keeps_sizes) return draw_within_memory(choose);
  double limit = choose.percent(2) ? 20'000 : 600;
  if (choose.request.workload != nullptr) limit = 5'000;
  std::optional<Case> cheapest = draw_within_memory(choose);
  for (double cost = cheapest ? judging_cost(*cheapest) : 0; cost > limit; limit *= 1.5) {
    std::optional<Case> other = draw_within_memory(choose);
    const double other_cost = other ? judging_cost(*other) : cost;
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

  const auto& [constraints, uniform, mixed] = dtype_choices(choose, problem, suits_op);
  const std::vector<DTypes>& choices = mixed.empty() || (!uniform.empty() && choose.percent(70)) ? uniform : mixed;
  assign_dtypes(problem, choices.empty() ? wish : choose.one_of(choices));
}

std::optional<Case> draw_case_in(const Lane& lane, DrawRequest request, Rng& rng) {
  const Domain& domain = lane.domain;
  request.op = lane.op;
  request.extension = lane.extension;
  request.epilogue = domain.epilogue ? &*domain.epilogue : nullptr;
  request.region = &domain.regions[rng.between(0, std::ssize(domain.regions) - 1)];
  Chooser choose(rc::Random(rc::Random::Key{rng.seed(), rng.seed(), 0, 0}), request);
  std::optional<Case> problem = draw_affordable(choose);
  if (!problem) return std::nullopt;
  draw_all_strides(choose, *problem);
  draw_offsets(choose, *problem);
  // A domain can ask for an extension together with what rules it out.
  if (!domain.contains(*problem) || (lane.extension != Extension::none && !is_valid(*problem))) return std::nullopt;
  return problem;
}

}  // namespace kerncheck
