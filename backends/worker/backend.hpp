#pragma once

#include <memory>
#include <set>

#include "backends/worker/arena.hpp"
#include "backends/worker/call_limits.hpp"
#include "backends/worker/case_requests.hpp"
#include "backends/worker/passes/batch_state.hpp"
#include "backends/worker/timing_order.hpp"
#include "backends/worker/worker_process.hpp"
#include "reports/records/description.hpp"

namespace kerncheck {

struct Reply {
  CallStatus status = CallStatus::ok;
  std::string message;
  /// From supports.
  std::vector<Algorithm> algorithms;
  /// From prepare.
  std::string route;
  std::optional<int64_t> workspace_bytes;
  /// A JSON object, or empty.
  std::string plan;
  /// With an error: the worker's device is as good as before.
  bool is_recoverable = false;
  /// With an error: the device met an address that is not mapped.
  bool has_illegal_address = false;
  /// With a crash or a timeout.
  CrashSite site;
  /// From run.
  bool workspace_overrun = false;
  int64_t rivals = 0;
  std::optional<double> copy_seconds;
  /// Inside the kernel, by the worker's clock.
  std::optional<double> seconds;
  /// From sample.
  TimedCalls timed;
};

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

/// Thrown in place of a call that would start after the backend's deadline.
class OutOfTime : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "the time ran out"; }
};

/// The harness's handle on a backend: the five calls, made on a worker that is replaced whenever it is lost.
class Backend {
 public:
  /// Starts the worker. Throws BackendUnavailable if it cannot work here, InputError if it is not a backend.
  /// `timeout` is for each call on a small case; larger ones get more.
  Backend(WorkerCommand command, Seconds timeout);

  [[nodiscard]] const std::string& name() const { return command_.backend; }
  [[nodiscard]] const WorkerCommand& command() const { return command_; }
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] GuardPages guard_pages() const { return guard_pages_; }
  /// For the cases from now on, if the worker can: this end of each tensor meets an unmapped page.
  void set_unmapped_end(TensorEnd end);
  /// What the current worker says, if there is one, and the traffic of all of them with their device.
  std::map<std::string, int64_t> statistics();

  /// `algorithm` is a name, preferred_algorithm or every_algorithm. An ok reply has at least one, and only those asked
  /// for.
  Reply supports(const Case& problem, std::string_view algorithm);
  /// Lays the case out in the arena, and releases the plan before. The arena has the values of `constants` already.
  /// With `resident`, the arena does not go to the device, which runs those passes instead.
  Reply prepare(const Case& problem, std::string_view algorithm, std::span<const Role> constants = {},
                passes::Batch* resident = nullptr);
  /// Meanwhile `rivals` other threads run the same case, on tensors and plans of their own.
  /// A `resident` run works on what the device holds, and leaves its output there.
  Reply run(int rivals = 0, bool resident = false);
  [[nodiscard]] bool takes_series() const { return takes_series_ && !has_hung_in_series_; }
  /// The reply is that of the series' latest call.
  Reply run(const Series& series);
  /// The batch's state tells how it went.
  void run_passes(passes::Batch& batch);
  /// Copies the device's arena to the host, after a resident run.
  Reply download();
  [[nodiscard]] bool has_plan() const { return has_plan_; }
  /// Whether its device may judge large cases. Nothing until that has been tried.
  [[nodiscard]] std::optional<bool> trusts_passes() const { return trusts_passes_; }
  void set_trust_in_passes(bool trusts) { trusts_passes_ = trusts; }
  void add_caveat(std::string caveat);
  /// Unsupported if the worker lacks the call.
  Reply sample(const TimingOrder& order);
  /// The answer to `limits`. Null if the worker lacks the call, or has failed in it.
  Json machine_limits();
  Reply release();

  /// Keeps the worker off the processors until its next call.
  void pause();

  /// Makes sure that the next call is a worker's first.
  void refresh_worker();
  /// Whether the next call will be a worker's first.
  [[nodiscard]] bool is_fresh() const { return !worker_ || !has_seen_case_; }
  /// All the time that has gone into starting and ending workers.
  [[nodiscard]] Seconds time_starting() const { return time_starting_; }

  /// All the time that has gone into `run` calls.
  [[nodiscard]] Seconds time_running() const { return time_running_; }

  /// Of that, what the workers' own clocks put inside the kernel.
  [[nodiscard]] Seconds time_in_kernels() const { return time_in_kernels_; }
  /// All the time that has gone into `supports` and `prepare` calls.
  [[nodiscard]] Seconds time_planning() const { return time_planning_; }

  /// All the time that it seems to have spent on compiling for small cases.
  [[nodiscard]] Seconds time_compiling() const { return limits_.time_compiling(); }

  [[nodiscard]] Seconds timeout() const { return limits_.timeout(); }
  void set_timeout(Seconds timeout) { limits_.set_timeout(timeout); }
  /// An interpreter may refuse a case that it has not run yet, if it expects one call to take longer than this. With
  /// none, it refuses only what would come near its timeout.
  void set_patience(std::optional<Seconds> patience) { patience_ = patience; }
  /// Gives the one before. A call that is under way at the deadline still gets its timeout, as only that tells a hang.
  Deadline set_deadline(Deadline deadline) { return std::exchange(deadline_, deadline); }
  /// The longest that an answered call has taken, scaled to a small case like the timeout.
  [[nodiscard]] Seconds slowest_call() const { return limits_.slowest_call(); }

  /// The calls that were answered after their timeout, and forgiven as the machine had stalled.
  [[nodiscard]] int64_t stalls() const { return stalls_; }

  Arena& arena() { return arena_; }
  /// The end of what the worker printed since the last `supports` or `prepare`.
  [[nodiscard]] std::string recent_output() const;

 private:
  void check_deadline() const;
  void start_worker();
  void ensure_worker();
  void end_worker();
  Reply call(std::string request, Seconds limit, Json* answer = nullptr, Seconds grace = {},
             const WorkerProcess::Progress& progress = {});
  Reply timed_call(std::string request, Json* answer = nullptr, bool is_run = false);
  void learn_from_run(const Json& answer);
  Reply call_on_case(std::string_view name, const Case& problem, std::string_view algorithm, Json* answer,
                     const Json& further_keys);
  /// Gives its place in the arena's file.
  int64_t send(const passes::Batch& batch);
  void receive(passes::Batch& batch, int64_t place);
  void count_traffic(const Json& answer);
  [[nodiscard]] std::vector<Algorithm> offered_algorithms(const Json& answer) const;

  WorkerCommand command_;
  CallLimits limits_;
  CaseRequests requests_;
  Deadline deadline_;
  std::optional<Seconds> patience_;
  /// The cases that an interpreter has run, as JSON. To refuse one of them later would be a finding.
  std::set<std::string> interpreted_cases_;
  Seconds time_starting_{};
  Seconds time_running_{};
  Seconds time_in_kernels_{};
  Seconds time_planning_{};
  int64_t stalls_ = 0;
  Arena arena_;
  FileDescriptor log_;
  std::unique_ptr<WorkerProcess> worker_;
  Description description_;
  GuardPages guard_pages_ = GuardPages::none;
  std::optional<bool> trusts_passes_;
  std::map<std::string, int64_t> traffic_;
  bool takes_series_ = false;
  bool has_hung_in_series_ = false;
  bool has_plan_ = false;
  bool has_seen_case_ = false;
};

}  // namespace kerncheck
