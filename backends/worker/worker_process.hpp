#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "backends/worker/descendants.hpp"
#include "backends/worker/locate.hpp"
#include "backends/worker/posix.hpp"
#include "backends/worker/protocol.hpp"
#include "reports/records/crash_site.hpp"

namespace kerncheck {

class CrashWatch;
class DebuggerSession;

using Seconds = std::chrono::duration<double>;

/// A running worker. It ends with this object, or with the harness, along with any process that it started.
class WorkerProcess {
 public:
  /// Whatever the worker prints goes to `log_descriptor`.
  WorkerProcess(const WorkerCommand& command, int arena_descriptor, int log_descriptor);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// How far the worker has got with a request.
  using Progress = std::function<int64_t()>;

  struct Answer {
    /// ok, crash or timeout.
    CallStatus status;
    /// The worker's line, or what became of the worker.
    std::string text;
    /// It came after the limit, which a stall of the machine had put off.
    bool is_late = false;
    CrashSite site;
  };

  /// Sends one line and waits for one. Time in which the machine stalls does not count towards `limit`. Throws
  /// Interrupted.
  /// An answer within `grace` past the limit is taken too, and is late only if a stall accounts for it.
  /// The wait starts anew whenever `progress` has risen.
  Answer exchange(std::string request, Seconds limit, Seconds grace = {}, const Progress& progress = {});

  /// Stops it and its children until the next exchange, so that threads that spin take no time from another worker.
  void pause();

 private:
  void resume();
  /// How the worker ended, if it does so within `patience`.
  [[nodiscard]] std::optional<std::string> ending(Seconds patience) const;

  std::unique_ptr<CrashWatch> crash_watch_;
  /// Null unless the command has a debugger.
  std::unique_ptr<DebuggerSession> debugger_;
  FileDescriptor socket_;
  /// Two ends of a socket. The closing of either, as by the harness's death, kills the worker's process group.
  std::array<FileDescriptor, 2> lifeline_;
  LineChannel channel_{-1};
  ProcessMark mark_ = 0;
  pid_t pid_ = 0;
  std::chrono::steady_clock::time_point last_reaped_;
  bool is_idle_ = true;
  bool is_paused_ = false;
};

}  // namespace kerncheck
