#include "reports/claim_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ops/case_text.hpp"
#include "reports/domain_summary.hpp"
#include "reports/finding_text.hpp"
#include "reports/records/constant_names.hpp"

namespace kerncheck {
namespace {

struct OmissionRow {
  const char* noun;
  const char* reason;
  /// The least exacting request that it leaves unmet, if any. A generated case that is not run gives way to another.
  std::optional<Request> fails;
};

/// In the order of Omission.
constexpr std::array<OmissionRow, names_of(Omission{}).size()> omission_rows{{
    {"case", "that --op, --where or --cases did not choose"},
    // For a list, the run's reason for stopping says so.
    {"case", "not reached before the run ended"},
    {"case", "outside the backend's declared domain"},
    {"case", "that the backend refused", Request::list},
    {"case", "too large for --max-memory", Request::list},
    {"case", "that the domain makes slow, each of which gave way to a quicker one"},
    {"case", "on which the worker could not run concurrent callers", Request::budget},
    {"case", "that would only repeat a hang or a crash", Request::list},
    {"case", "for which no draw was accepted", Request::count},
    {"twin", "that the backend refused"},
    {"large case", "without the NaN probe"},
    {"large case", "judged on sampled elements only"},
    {"case", "with guard zones only, as the worker cannot put tensors against unmapped pages"},
    {"case", "with vast strides, which the worker or the kernel cannot run sparsely", Request::list},
}};

std::string omission_text(Omission omission, int64_t count) {
  const OmissionRow& row = omission_rows[static_cast<size_t>(omission)];
  return fmt::format("{} {}", counted(count, row.noun), row.reason);
}

std::string listed(const std::set<std::string>& names, size_t most = 16, std::string_view separator = ", ") {
  return some_of({names.begin(), names.end()}, most, separator);
}

std::string left_out_text(const Claim& claim, const Environment& run) {
  std::vector<std::string> lines;
  const std::vector<std::string> regions = domain_summary(run.description.domain.value_or(Domain{}));
  if (!regions.empty()) lines.push_back("all but the declared domain: " + some_of(regions, 3, "; "));
  for (const auto& [omission, count] : claim.left_out) lines.push_back(omission_text(omission, count));
  if (!claim.slow_extremes.empty()) {
    lines.push_back(counted(std::ssize(claim.slow_extremes), "extreme case") +
                    " that the domain makes too slow; claim.slow_extremes in the report is a suite of them");
  }
  if (!claim.hazards.contains("concurrent") && !claim.left_out.contains(Omission::no_concurrency))
    lines.emplace_back("concurrent callers, which --hazards concurrent adds");
  return joined(lines, "\n");
}

std::string reach_text(const Claim& claim) {
  // Rounded down, so that 100% means all.
  const auto percent = [](double entered, double regions) { return std::floor(1000 * entered / regions) / 10; };
  double regions = 0;
  double entered = 0;
  std::map<double, Op> by_share;
  for (const auto& [op, reach] : claim.reach) {
    if (reach.regions == 0) continue;
    regions += static_cast<double>(reach.regions);
    entered += static_cast<double>(reach.entered);
    by_share.emplace(percent(static_cast<double>(reach.entered), static_cast<double>(reach.regions)), op);
  }
  if (by_share.empty()) return "";
  const auto& [least, op] = *by_share.begin();
  return fmt::format("{}% of the {} regions that real workloads lie in{}", percent(entered, regions), regions,
                     by_share.size() > 1 ? fmt::format("; least for {}, {}%", name_of(op), least) : "");
}

std::string scope_text(const std::optional<ScopeCounts>& counts) {
  if (!counts) return "";
  const int64_t judged = counts->passed + counts->failed;
  const std::string rest =
      counts->not_judged > 0 ? fmt::format("; {} not taken", counted(counts->not_judged, "case")) : "";
  if (counts->failed > 0) return fmt::format("wrong in {} of {}{}", counts->failed, counted(judged, "case"), rest);
  return (judged > 0 ? "right in " + counted(judged, "case") : "not judged") + rest;
}

std::string own_shape_shortfall(const AccuracyReport& report) {
  for (const auto& [reason, count] : report.unsupported_reasons) {
    if (reason.starts_with(own_case_refusal)) return "it was not judged " + reason.substr(0, reason.find('\n'));
  }
  return "it was not judged at its own shape";
}

std::string replayed_text(const Claim& claim) {
  if (claim.corpus.empty()) return "";
  if (claim.corpus_cases == 0) return fmt::format("nothing was replayed, as the corpus {} had no cases", claim.corpus);
  return fmt::format("{} of {} in the corpus {}",
                     claim.corpus_replayed == 0 ? "nothing was replayed" : std::to_string(claim.corpus_replayed),
                     counted(claim.corpus_cases, "case"), claim.corpus);
}

}  // namespace

std::vector<std::string> shortfalls_of(const AccuracyReport& report) {
  std::vector<std::string> shortfalls;
  if (report.stopped_because) shortfalls.push_back(*report.stopped_because);
  if (!report.claim) return shortfalls;
  if (report.claim->at_own_cases.value_or(ScopeCounts{}).not_judged > 0)
    shortfalls.push_back(own_shape_shortfall(report));
  for (const auto& [omission, count] : report.claim->left_out) {
    const std::optional<Request> fails = omission_rows[static_cast<size_t>(omission)].fails;
    if (fails && report.claim->request >= *fails) shortfalls.push_back("left out " + omission_text(omission, count));
  }
  std::vector<std::string> unjudged;
  for (const auto& [value, count] : report.claim->named) {
    if (count == 0) unjudged.push_back(value);
  }
  // Another shard may have them.
  if (!unjudged.empty() && report.environment.shard_count == 1)
    shortfalls.push_back(fmt::format("no case was judged with {}", fmt::join(unjudged, ", nor with ")));
  return shortfalls;
}

std::vector<std::string> shortfalls_of(const Report& report) {
  if (report.kind() == ReportKind::accuracy) return shortfalls_of(report.accuracy());
  if (const std::optional<std::string>& reason = report.stopped_because()) return {*reason};
  return report.comparison().shortfalls;
}

std::vector<Fact> claim_facts(const std::optional<Claim>& claim, const Environment& run) {
  if (!claim) return {};
  std::vector<std::string> ops;
  for (const Op op : claim->ops) ops.emplace_back(name_of(op));
  std::vector<std::string> sizes;
  for (const auto& [attribute, size] : claim->largest) sizes.push_back(fmt::format("{} {}", attribute, size));
  const int64_t overread = run.description.reads_past_end;
  const std::string of_backend = overread > 0 ? fmt::format("reads_past_end={}", overread) : "";
  const std::string constants = joined(constant_names(run.description), "|");
  std::vector<std::string> at_own{scope_text(claim->at_own_cases)};
  for (const Case& own : run.description.own_cases) at_own.push_back(case_summary(own));
  std::vector<Fact> facts{
      {"judged", ops.empty() ? "nothing" : joined(ops, ", ")},
      {"own shape", joined(at_own, "\n")},
      {"beyond it", scope_text(claim->beyond_own_cases)},
      {"in", joined({listed(claim->dtypes), listed(claim->layouts)}, "; ")},
      {"strides", listed(claim->strides)},
      {"up to", joined(sizes, ", ")},
      {"reach", reach_text(*claim)},
      {"hazards", listed(claim->hazards)},
      {"assuming",
       joined({listed(claim->declarations, 4, "\n"), of_backend, constants.empty() ? "" : "constant=" + constants},
              "\n")},
      {"replayed", replayed_text(*claim)},
      {"left out", left_out_text(*claim, run)},
      {"caveats", joined(run.description.caveats, "\n")},
      {"forgiven", claim->stalls > 0 ? counted(claim->stalls, "late answer") + ", as the machine had stalled" : ""}};
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

std::vector<Fact> claim_facts(const Report& report) {
  return claim_facts(report.kind() == ReportKind::comparison ? report.comparison().claim : report.accuracy().claim,
                     report.environment());
}

}  // namespace kerncheck
