#pragma once

#include "reports/records/report.hpp"

// The results of `bench` and `compare`, as plain records. Times are in seconds.
namespace kerncheck {

enum class CacheState { warm, cold };
constexpr auto names_of(CacheState /*tag*/) { return name_list("warm", "cold"); }

struct BenchSettings {
  CacheState cache = CacheState::warm;
  /// The slowdown that fails the gate, as a share.
  double threshold = 0.05;
  /// Sampling stops once an interval reaches no further than this share from its estimate.
  double precision = 0.025;
  /// For each case and algorithm.
  double time_limit = 10;
};

struct TimedBackend {
  /// Unique in a report.
  std::string label;
  /// As it was named on the command line.
  std::string name;
  std::vector<std::string> environment;
  Description description;
  /// Whether the others are gated on it.
  bool is_against = false;
};

struct Interval {
  double low = 0;
  double high = 0;
};

/// For each worker, the time of one call in each sample.
using Samples = std::vector<std::vector<double>>;

enum class TimingStatus { timed, failed, known, unsupported };
constexpr auto names_of(TimingStatus /*tag*/) { return name_list("timed", "failed", "known", "unsupported"); }

/// The one failure that only timing shows.
constexpr std::string_view cached_result = "cached_result";

/// One algorithm of one backend on one case.
struct TimingResult {
  int64_t index = 0;
  Case problem;
  /// Of the report's `backends`.
  size_t backend = 0;
  std::string algorithm;
  std::string route;
  TimingStatus status = TimingStatus::timed;
  std::string message;

  /// If it failed: that of a finding, or cached_result.
  std::string kind;
  /// If it failed: the command that shows that again.
  std::string replay;
  uint32_t data_seed = 0;
  bool failed_after_timing = false;

  Samples samples;
  double median = 0;
  Interval interval;
  bool is_stable = false;
  double flops_per_second = 0;
  double bytes_per_second = 0;
  int64_t iterations = 0;
  bool has_worker_clock = true;
  ErrorMeasures errors;
  Check check = Check::full;
  std::optional<int64_t> workspace_bytes;
  double plan_seconds = 0;
  double first_call_seconds = 0;
  std::optional<double> copy_seconds;
};

enum class SpeedVerdict { faster, slower, same, too_noisy };
constexpr auto names_of(SpeedVerdict /*tag*/) { return name_list("faster", "slower", "same", "too_noisy"); }

/// What the evidence says of a new time over an old one.
struct SpeedRatio {
  double estimate = 1;
  /// None, and no figures that follow from it, if the workers are too few or too far apart.
  std::optional<Interval> interval;
  /// Shares: the smallest slowdown that would have shown, and the spread between identical workers.
  double detectable = 0;
  double noise = 0;
  SpeedVerdict verdict = SpeedVerdict::too_noisy;
  bool is_regression = false;
};

struct SpeedComparison {
  int64_t index = 0;
  Case problem;
  std::string backend;
  std::string algorithm;
  std::string against;
  /// Of the quick samples.
  double seconds = 0;
  double against_seconds = 0;
  SpeedRatio ratio;
};

struct PerformanceReport {
  Environment environment;
  BenchSettings settings;
  std::vector<TimedBackend> backends;
  std::optional<std::string> stopped_because;
  double seconds = 0;
  std::vector<TimingResult> results;
  std::vector<SpeedComparison> comparisons;
};

enum class ChangeKind {
  new_finding,
  same_finding,
  fixed_finding,
  error_grew,
  error_fell,
  became_unsupported,
  became_supported,
  missing
};
constexpr auto names_of(ChangeKind /*tag*/) {
  return name_list("new_finding", "same_finding", "fixed_finding", "error_grew", "error_fell", "became_unsupported",
                   "became_supported", "missing");
}

struct Change {
  ChangeKind kind = ChangeKind::new_finding;
  bool is_regression = false;
  std::string subject;
  std::string message;
  std::string replay;
};

/// How a new report differs from an old one.
struct ComparisonReport {
  ReportKind of = ReportKind::accuracy;
  Environment environment;
  Environment old_environment;
  /// If ratios to this backend were compared, and not times.
  std::optional<std::string> baseline;
  std::vector<std::string> warnings;
  /// The cases, or rows of accuracy, that both have.
  int64_t compared = 0;
  std::vector<SpeedComparison> comparisons;
  std::vector<Change> changes;
  /// What either run did not judge, so that a regression cannot be ruled out.
  std::vector<std::string> shortfalls;
  /// The new run's.
  std::optional<Claim> claim;
};

}  // namespace kerncheck
