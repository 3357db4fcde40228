#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "properties/run/case_source.hpp"

namespace kerncheck {

/// Runs slots on one worker or several, and hands them over in order. Each worker gets every n-th slot, so neither what
/// a worker has seen nor the order of findings depends on timing.
class SlotRunner {
 public:
  /// Several devices have one worker each, their trial runner's, as a GPU may allow no second process.
  /// One device's trial runner does a single job itself; more jobs get workers of their own, and leave it free.
  SlotRunner(std::deque<TrialRunner>& devices, int64_t jobs, SlotRange slots, const CaseSource& source);

  [[nodiscard]] std::optional<int64_t> next_slot() const;
  /// The run of next_slot. Throws what running it threw.
  SlotRun take();

  /// The trial runner of a slot's device, for experiments. Nothing else uses it while this lives.
  struct LockedDevice {
    TrialRunner& trial_runner;
    std::unique_lock<std::mutex> lock;
  };
  /// For the slot last taken.
  LockedDevice lock_device();

  /// Stops the workers, and gives the sum of their statistics.
  std::map<std::string, int64_t> finish();

 private:
  /// A thread that runs every n-th slot, ahead of their turn.
  struct Job {
    /// Null if it has a worker of its own.
    TrialRunner* device = nullptr;
    /// Whoever waits for the device holds the turnstile, so that the other cannot take it again first.
    std::mutex turnstile;
    std::mutex device_mutex;
    /// For `ready` and `error`.
    std::mutex mutex;
    std::condition_variable_any changed;
    std::deque<SlotRun> ready;
    std::exception_ptr error;
    std::map<std::string, int64_t> statistics;
    /// Last, so that it is joined before the rest goes.
    std::jthread thread;

    std::unique_lock<std::mutex> lock_device();
  };
  void work(Job& job, SlotRange slots, const std::stop_token& stop) const;

  TrialRunner& trial_runner_;
  /// A copy, as a diagnosis changes the backend's.
  Seconds timeout_;
  SlotRange slots_;
  const CaseSource& source_;
  std::list<Job> jobs_;
};

}  // namespace kerncheck
