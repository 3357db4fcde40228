#pragma once

#include <chrono>
#include <set>

#include "backends/worker/protocol.hpp"
#include "reports/records/description.hpp"

namespace kerncheck {

/// How long each call on a case may take. The calls up to the first `run` of a plan are its preparation, in which a
/// backend may compile. They get longer than the others, as only waiting tells a slow compiler from a hang.
class CallLimits {
 public:
  using Duration = std::chrono::duration<double>;

  /// `timeout` is for a small case. A backend that `declares_all` gets no time to compile unless it asks for it.
  CallLimits(Duration timeout, bool declares_all)
      : full_timeout_(timeout), timeout_(timeout), declares_all_(declares_all) {}

  void begin_worker() { compiled_.clear(); }
  /// Before `supports` and `prepare`.
  void begin_case(const Case& problem, const Description& description, bool for_every_algorithm);
  /// After each call.
  void note(CallStatus status, Duration taken, bool was_run);

  /// For a request that calls the kernel so many times.
  [[nodiscard]] Duration limit(double calls = 1) const;
  /// On top of that, while a case is prepared.
  [[nodiscard]] Duration grace() const { return is_preparing() ? time_to_prepare() : Duration{}; }
  [[nodiscard]] bool is_preparing() const { return runs_ == 0; }

  [[nodiscard]] Duration timeout() const { return timeout_; }
  [[nodiscard]] Duration full_timeout() const { return full_timeout_; }
  /// With less than the full timeout, a preparation is waited for only somewhat longer than the slowest so far.
  void set_timeout(Duration timeout) { timeout_ = timeout; }
  /// The longest that an answered call has taken after a preparation, scaled to a small case.
  [[nodiscard]] Duration slowest_call() const { return slowest_call_; }
  /// All the time of the preparations of small cases that took far longer than running them.
  [[nodiscard]] Duration time_compiling() const { return time_compiling_; }

 private:
  [[nodiscard]] Duration time_to_prepare() const;
  void note_run(Duration taken);

  Duration full_timeout_;
  Duration timeout_;
  bool declares_all_;

  // Of the current case.
  double weight_ = 1;
  bool is_interpreted_ = false;
  /// Only if the backend declares what it compiles on.
  std::optional<Numbers> signature_;
  bool is_new_signature_ = false;
  int64_t runs_ = 0;
  Duration preparation_{};
  Duration first_run_{};
  /// What the preparation has added to `time_compiling_`.
  Duration compiling_{};

  /// The signatures that this worker has run, and those that any has hung on.
  std::set<Numbers> compiled_;
  std::set<Numbers> hung_;
  bool has_hung_ = false;
  Duration slowest_call_{};
  Duration slowest_preparation_{};
  Duration time_compiling_{};
};

}  // namespace kerncheck
