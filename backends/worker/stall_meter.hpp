#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <string>

namespace kerncheck {

/// Measures how much of the wait for a worker's answer is the machine's doing, and so does not count towards a timeout.
class StallMeter {
 public:
  using Duration = std::chrono::duration<double>;

  /// The wait starts now, and `is_overdue` is asked after each `period` of it.
  StallMeter(pid_t worker, Duration period) : worker_(worker), period_(period) {}

  /// Whether the worker has had `limit` to itself.
  bool is_overdue(Duration limit);
  [[nodiscard]] Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  void look_at_threads(Duration since_last);

  pid_t worker_;
  Duration period_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Duration last_look_{};
  /// The harness did not run either, as when a job is suspended or a virtual machine is moved.
  Duration frozen_{};
  /// The worker was stopped, or waited for a disk.
  Duration held_{};
  /// The longest that one of its threads has waited for a processor, and where each thread's count stood at first.
  Duration queued_{};
  std::map<std::string, Duration> queued_before_;
};

}  // namespace kerncheck
