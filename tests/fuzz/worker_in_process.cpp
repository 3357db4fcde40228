// For libFuzzer, in place of backends/worker/worker_process.cpp: the two workers of targets.cpp, without a process.
#include <sys/socket.h>
#include <unistd.h>

#include "backends/worker/crash/crash_watch.hpp"
#include "backends/worker/debugger_session.hpp"
#include "backends/worker/host/plugin_host.hpp"
#include "backends/worker/worker_process.hpp"

namespace kerncheck {
namespace {
std::optional<PluginHost> host_in_process;
}

WorkerProcess::WorkerProcess(const WorkerCommand& command, int arena_descriptor, int /*log_descriptor*/) {
  if (command.arguments.front() == KERNCHECK_WORKER) {
    dup2(arena_descriptor, worker_arena_descriptor);
    host_in_process.emplace(command.arguments.back());
    return;
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_errno("cannot create a socket");
  socket_ = FileDescriptor(ends[0]);
  channel_ = LineChannel(socket_.get());
  LineChannel(FileDescriptor(ends[1]).get()).send(command.arguments.back());
}

WorkerProcess::~WorkerProcess() { host_in_process.reset(); }

WorkerProcess::Answer WorkerProcess::exchange(std::string request, Seconds /*limit*/, Seconds /*grace*/,
                                              const Progress& /*progress*/) {
  if (host_in_process) return {CallStatus::ok, host_in_process->answer(request)};
  const std::optional<std::string> line = channel_.receive(std::chrono::seconds(1));
  return line ? Answer{CallStatus::ok, *line} : Answer{CallStatus::crash, "the worker closed its socket"};
}

void WorkerProcess::pause() {}

}  // namespace kerncheck
