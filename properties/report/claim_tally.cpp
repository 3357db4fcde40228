#include "properties/report/claim_tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backends/worker/sparse_strides.hpp"
#include "core/text_file.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "properties/large/large_run.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// The constraints as they were written: the defaults that `plain` stands for are not asked for by name.
std::vector<Region> written_regions(std::string_view text) {
  std::vector<Region> regions;
  for (const std::string_view alternative : split_trimmed(text, ';')) {
    std::vector<std::string_view> terms = split_trimmed(alternative, ',');
    std::erase_if(terms, [](std::string_view term) { return split_trimmed(term, '=')[0] == "plain"; });
    Region region = parse_domain(fmt::format("{}", fmt::join(terms, ","))).regions.front();
    if (!region.constraints.empty()) regions.push_back(std::move(region));
  }
  return regions;
}

/// Each value of `=`, and a lower bound as a whole. The other comparisons only rule cases out.
std::vector<Constraint> values_asked_by(const Constraint& constraint) {
  if (constraint.relation == Relation::greater || constraint.relation == Relation::at_least) return {constraint};
  if (constraint.relation != Relation::equal) return {};
  std::vector<Constraint> values(constraint.values.size(), constraint);
  for (size_t i = 0; i < values.size(); ++i) values[i].values = {constraint.values[i]};
  return values;
}

/// The two keys that every judgement rests on, and the others where they are not at their defaults.
std::string declaration_text(const Algorithm& algorithm) {
  static const Json defaults = algorithm_to_json({});
  const Json declared = algorithm_to_json(algorithm);
  std::vector<std::string> parts;
  for (const auto& item : declared.items()) {
    const std::string& key = item.key();
    const bool is_default = defaults.contains(key) && defaults[key] == item.value();
    if (key == "name" || key == "promised" || (is_default && key != "class" && key != "output_rounding")) continue;
    parts.push_back(key + "=" + (item.value().is_string() ? item.value().get<std::string>() : to_text(item.value())));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string kind_of_strides(const Case& problem, Role role) {
  const Dims shape = shape_of(problem, role);
  const Dims strides = strides_of(problem, role);
  if (element_count(shape) == 0 || address_alike(shape, strides, default_strides(problem, role))) return "packed";
  if (is_broadcast(shape, strides)) return "broadcast";
  return spanned_elements(shape, strides) == element_count(shape) ? "permuted" : "strided";
}

}  // namespace

ClaimTally::ClaimTally(const std::vector<std::string>& named) {
  for (const std::string& text : named) {
    const std::vector<Region> regions = written_regions(text);
    for (const Region& region : regions) {
      const bool is_qualified = regions.size() > 1 && region.constraints.size() > 1;
      for (const Constraint& constraint : region.constraints) {
        for (const Constraint& value : values_asked_by(constraint)) {
          std::string name = constraint_text(value);
          if (is_qualified) name += fmt::format(" (in {})", domain_text({{region}}));
          if (claim_.named.try_emplace(name, 0).second)
            named_.push_back({name, value, is_qualified ? region : Region{}});
        }
      }
    }
  }
}

void ClaimTally::measure_reach(const std::map<Op, std::vector<ClassMask>>& real_classes) {
  for (const auto& [op, classes] : real_classes) reach_.try_emplace(op, op, classes);
}

void ClaimTally::add(const SlotRun& slot) {
  add_stalls(slot.stalls);
  if (slot.slow_extreme) claim_.slow_extremes.insert(suite_line(*slot.slow_extreme));
  if (slot.replaces_slow_case) leave_out(Omission::too_slow);
  for (const Refusal& refusal : slot.refusals) leave_out(refusal.omission);
  if (claim_.beyond_own_cases) claim_.beyond_own_cases->not_judged += std::ssize(slot.refusals);
  if (slot.runs.empty()) return leave_out(Omission::none_accepted);
  const TrialRun& run = slot.runs.front();
  if (run.was_refused()) return leave_out(run.outcomes.front().omission);

  add_case(run.trial.problem);
  for (const Outcome& outcome : run.outcomes) {
    if (!outcome.refusal) add_checks(run.trial, outcome);
  }
  if (is_judged_as_large(run.trial)) leave_out(Omission::large);
  if (std::ranges::count(run.outcomes, Check::sampled, &Outcome::check) > 0) leave_out(Omission::sampled);
  if (std::ranges::any_of(run.outcomes, [](const Outcome& one) { return one.runs > 0 && !one.had_guard_pages; }))
    leave_out(Omission::no_guard_pages);
  if (slot.runs.size() == 1) return;
  if (slot.runs.back().was_refused()) return leave_out(Omission::twin_refused);
  claim_.hazards.insert("twins");
}

void ClaimTally::set_own_cases(std::vector<Case> cases) {
  own_cases_ = std::move(cases);
  if (!own_cases_.empty()) claim_.at_own_cases = claim_.beyond_own_cases = ScopeCounts{};
}

void ClaimTally::add_results(const std::vector<CaseResult>& results) {
  if (results.empty() || own_cases_.empty()) return;
  const Case& problem = results.front().problem;
  const bool is_own = std::ranges::any_of(own_cases_, [&](const Case& own) {
    return own.op == problem.op && own.parameters == problem.parameters && own.storage == problem.storage;
  });
  ScopeCounts& counts = is_own ? claim_.at_own_cases.value() : claim_.beyond_own_cases.value();
  const auto has = [&](Verdict verdict) { return std::ranges::count(results, verdict, &CaseResult::verdict) > 0; };
  // A known fault is still a wrong answer there.
  if (has(Verdict::failed) || has(Verdict::known)) {
    ++counts.failed;
  } else {
    ++(has(Verdict::passed) ? counts.passed : counts.not_judged);
  }
}

void ClaimTally::add_case(const Case& problem) {
  for (const NamedValue& named : named_) {
    if (named.value.holds_somewhere(problem) && named.region.broken_by(problem) == nullptr) ++claim_.named[named.text];
  }
  claim_.ops.insert(problem.op);
  for (const Role role : roles_of(problem)) {
    claim_.dtypes.emplace(name_of(dtype_of(problem, role)));
    if (is_read(problem, role)) claim_.strides.insert(kind_of_strides(problem, role));
  }
  for (const double layout : values_of(Attribute::layout, problem))
    claim_.layouts.emplace(value_names(Attribute::layout)[static_cast<size_t>(layout)]);
  claim_.layouts.emplace(values_of(Attribute::contiguous, problem)[0] != 0 ? "contiguous" : "strided");

  // Beside an empty axis, a long one proves nothing.
  if (values_of(Attribute::empty, problem)[0] != 0) return;
  if (const auto reach = reach_.find(problem.op); reach != reach_.end()) reach->second.add(problem);
  std::vector<Attribute> sizes = strategy_of(problem.op).drawing.main_sizes(problem.op);
  sizes.insert(sizes.end(), {Attribute::elements, Attribute::rank});
  for (const Attribute attribute : sizes) {
    for (const double value : values_of(attribute, problem)) {
      int64_t& largest = claim_.largest[std::string(name_of(attribute))];
      largest = std::max(largest, static_cast<int64_t>(value));
    }
  }
}

void ClaimTally::add_checks(const Trial& trial, const Outcome& outcome) {
  Algorithm declared = outcome.algorithm;
  declared.name.clear();
  if (!outcome.algorithm.name.empty() && std::ranges::count(declared_, declared) == 0) {
    claim_.declarations.insert(declaration_text(declared));
    declared_.push_back(std::move(declared));
  }
  if (outcome.runs == 0) return;
  claim_.hazards.insert({"guards", "unchanged_inputs", "poison"});
  if (outcome.had_non_finite) claim_.hazards.insert("non_finite");
  if (outcome.had_guard_pages) claim_.hazards.insert("guard_pages");
  if (outcome.had_plan_reuse) claim_.hazards.insert("plan_reuse");
  if (has_vast_strides(trial.problem)) claim_.hazards.insert("vast_strides");
  if (trial.concurrent) claim_.hazards.insert("concurrent");
}

void ClaimTally::leave_out(Omission omission, int64_t count) {
  if (count > 0) claim_.left_out[omission] += count;
}

Claim ClaimTally::result(Request request) const {
  Claim claim = claim_;
  claim.request = request;
  for (const auto& [op, tally] : reach_) claim.reach[op] = tally.result();
  return claim;
}

void add_shard_claim(Claim& whole, const Claim& shard) {
  whole.request = std::max(whole.request, shard.request);
  for (const auto& [value, count] : shard.named) whole.named[value] += count;
  whole.ops.insert(shard.ops.begin(), shard.ops.end());
  for (const auto names :
       {&Claim::dtypes, &Claim::layouts, &Claim::strides, &Claim::hazards, &Claim::declarations, &Claim::slow_extremes})
    (whole.*names).insert((shard.*names).begin(), (shard.*names).end());
  for (const auto& [name, size] : shard.largest) whole.largest[name] = std::max(whole.largest[name], size);
  for (const auto& [omission, count] : shard.left_out) whole.left_out[omission] += count;
  for (const auto& [op, reach] : shard.reach) whole.reach[op] = ReachTally::merged(op, whole.reach[op], reach);
  for (const auto scope : {&Claim::at_own_cases, &Claim::beyond_own_cases}) {
    if (!(shard.*scope)) continue;
    const ScopeCounts before = (whole.*scope).value_or(ScopeCounts{});
    const ScopeCounts& more = *(shard.*scope);
    whole.*scope = {before.passed + more.passed, before.failed + more.failed, before.not_judged + more.not_judged};
  }
  whole.stalls += shard.stalls;
  // Each shard replays all of its corpus.
  if (whole.corpus.empty() || shard.corpus_replayed > whole.corpus_replayed) {
    whole.corpus = shard.corpus;
    whole.corpus_cases = shard.corpus_cases;
    whole.corpus_replayed = shard.corpus_replayed;
  }
}

}  // namespace kerncheck
