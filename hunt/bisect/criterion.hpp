#pragma once

#include <functional>
#include <memory>

#include "hunt/bisect/scratch_tree.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {

/// The backend under test, as a build's folder sees it.
struct Subject {
  std::string backend;
  std::vector<std::string> environment;
  /// Empty for the finding's own, or the backend's choice.
  std::string algorithm;
  Seconds timeout{};
};

/// Whether a commit has what is looked for, in git's words.
enum class CommitVerdict { bad, good, skip };
constexpr auto names_of(CommitVerdict /*tag*/) { return name_list("bad", "good", "skip"); }

struct Observation {
  CommitVerdict verdict = CommitVerdict::skip;
  /// What was seen, in a line.
  std::string remark;
};

struct SearchStep {
  Commit commit;
  Observation observation;
};

/// The commits that the user says are bad and good, and the means to look.
struct Ends {
  /// Each throws InputError if it does not build. A build lasts until the next one.
  std::function<Build()> build_bad;
  std::function<Build()> build_good;
  /// This one lasts for the whole search.
  std::function<Build()> build_good_to_keep;
  std::function<void(const SearchStep&)> tell;
};

/// What makes a commit bad: a finding, or a slowdown.
class Criterion {
 public:
  virtual ~Criterion() = default;

  /// `finding` or `slowdown`.
  [[nodiscard]] virtual std::string_view noun() const = 0;
  /// Learns how it shows at the bad end, and that it does not at the good one. Throws InputError if that is not so.
  virtual void verify(const Ends& ends) = 0;
  /// May throw Untestable.
  virtual Observation observe(const Build& build) = 0;
  /// For people, after `verify`.
  [[nodiscard]] virtual std::string explanation() const = 0;
  /// The report that was made at the bad end.
  [[nodiscard]] virtual std::filesystem::path report() const = 0;
};

struct FindingSearch {
  /// The first of these that the bad end has and the good end lacks is looked for. If none, `check` finds them.
  std::vector<StoredFinding> candidates;
  std::vector<std::string> check_arguments;
  /// Whether a failure of the case counts whatever it looks like.
  bool counts_any_failure = false;
};

std::unique_ptr<Criterion> finding_criterion(Subject subject, FindingSearch search);

struct SlowdownSearch {
  /// For `bench` at the two ends: the suite, and what narrows it.
  std::vector<std::string> suite_arguments;
  /// As `bench --threshold` takes it. Empty for its default.
  std::string threshold;
  /// For every run of `bench`.
  std::vector<std::string> timing_arguments;
};

/// The worst regression of the bad end against the good one, which is kept built to time every commit against.
std::unique_ptr<Criterion> slowdown_criterion(Subject subject, SlowdownSearch search);

/// Runs this executable in the build's folder, with the subject's --algo and --timeout. Gives the exit status if it is
/// 0 or 1, and the output. Otherwise throws Untestable with its last message.
ChildResult run_kerncheck(const Build& build, const Subject& subject, std::vector<std::string> arguments);

}  // namespace kerncheck
