#pragma once

#include "properties/run/trial_runner.hpp"
#include "reports/records/performance.hpp"

namespace kerncheck {

/// One worker's plan for one case, from its verification through its samples to the check after them.
/// Whatever goes wrong is noted in the result, whose status is then no longer `timed`.
class TimedPlan {
 public:
  TimedPlan(Backend& worker, const TrialRunnerOptions& options, CacheState cache, TimingResult& result);

  /// Plans, verifies if no worker has yet, loads random data and warms up. `algorithm` is a name or
  /// preferred_algorithm.
  void open(const std::string& algorithm, uint32_t data_seed);
  void sample();
  /// Checks the plan on fresh inputs, and only then adds its samples to the result.
  void close(uint32_t data_seed);

  [[nodiscard]] bool is_sound() const { return result_.status == TimingStatus::timed; }

 private:
  void verify(uint32_t data_seed);
  /// Gives the time of the quickest call.
  double warm_up();
  /// A kernel that looks its inputs up is right on any data, so only the clock gives it away.
  void reject_result_cache(double usual_seconds);
  double time_calls(int64_t iterations);
  double time_calls_from_outside(int64_t iterations);
  bool went_well(const Reply& reply);
  bool went_well(const Outcome& outcome);

  Backend& worker_;
  TrialRunner trial_runner_;
  CacheState cache_;
  TimingResult& result_;
  Algorithm algorithm_;
  TimingOrder order_;
  double latest_call_seconds_ = 0;
  uint64_t calls_from_outside_ = 0;
  std::vector<double> samples_;
};

}  // namespace kerncheck
