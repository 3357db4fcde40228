#pragma once

#include <map>
#include <set>

#include "ops/case.hpp"

namespace kerncheck {

/// What a run was asked for: to spend a budget on generated cases, to judge a number of them, or to judge a list.
enum class Request { budget, count, list };
constexpr auto names_of(Request /*tag*/) { return name_list("budget", "count", "list"); }

/// Why a case, or a part of its checks, was left out.
enum class Omission {
  not_chosen,
  not_reached,
  outside_domain,
  refused,
  too_large,
  too_slow,
  no_concurrency,
  would_lose_worker,
  none_accepted,
  twin_refused,
  large,
  sampled,
  no_guard_pages,
  no_vast_strides
};
constexpr auto names_of(Omission /*tag*/) {
  return name_list("not_chosen", "not_reached", "outside_domain", "refused", "too_large", "too_slow", "no_concurrency",
                   "would_lose_worker", "none_accepted", "twin_refused", "large", "sampled", "no_guard_pages",
                   "no_vast_strides");
}

/// How many of one op's regions the judged cases entered. A region is four conditions that a real workload meets.
struct Reach {
  int64_t regions = 0;
  int64_t entered = 0;
  /// The widest of the others, if there are too many to list.
  std::vector<std::string> holes;
  /// What the regions and the entered ones follow from. Only merging needs them.
  std::vector<std::string> real_classes;
  std::vector<std::string> judged_classes;
};

struct ScopeCounts {
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t not_judged = 0;
};

/// What a run's verdict covers.
struct Claim {
  Request request = Request::budget;
  /// By each value that the options name, such as `dtype=f16`: the judged cases that had it.
  std::map<std::string, int64_t> named;

  // Of the judged cases.
  std::set<Op> ops;
  std::set<std::string> dtypes;
  std::set<std::string> layouts;
  /// Such as `packed`, `strided` and `broadcast`.
  std::set<std::string> strides;
  /// By attribute, each on its own.
  std::map<std::string, int64_t> largest;
  /// For generated cases.
  std::map<Op, Reach> reach;
  std::set<std::string> hazards;
  /// What the algorithms declared, and so were judged by.
  std::set<std::string> declarations;

  /// If the backend names cases as its own: how those fared, and how all the others did.
  std::optional<ScopeCounts> at_own_cases;
  std::optional<ScopeCounts> beyond_own_cases;

  std::map<Omission, int64_t> left_out;
  /// The extreme cases that the domain makes too slow for a generated run, each as a line of a suite.
  std::set<std::string> slow_extremes;
  /// Calls that were waited for past their timeout, as the machine was seen to stall.
  int64_t stalls = 0;

  /// Of --corpus: its folder, the cases that it had, and those of them that were judged.
  std::string corpus;
  int64_t corpus_cases = 0;
  int64_t corpus_replayed = 0;
};

}  // namespace kerncheck
