#include "backends/worker/worker_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "backends/worker/child_io.hpp"
#include "backends/worker/crash/crash_watch.hpp"
#include "backends/worker/crash/sanitizer_runtime.hpp"
#include "backends/worker/debugger_session.hpp"
#include "backends/worker/stack_log.hpp"
#include "backends/worker/stall_meter.hpp"
#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/processors.hpp"

namespace kerncheck {
namespace {

using namespace std::chrono_literals;

/// Time for a worker to end by itself, so that its destructors and any leak checker run.
constexpr Seconds time_to_exit = 5s;

/// Whether each tensor on a device needs an allocation of its own: compute-sanitizer sees nothing within one.
bool wants_exact_allocations(const WorkerCommand& command) {
  const auto variable = [&](std::string_view name) { return worker_variable(name, command.environment); };
  const std::optional<std::string> asked = variable(exact_allocations_variable);
  if (!asked)
    return variable("NV_SANITIZER_INJECTION_PORT_BASE") || variable("NV_SANITIZER_INJECTION_PORT_RANGE_BEGIN");
  if (asked != "0" && asked != "1")
    throw InputError(fmt::format("{} must be 0 or 1, not \"{}\"", exact_allocations_variable, *asked));
  return asked == "1";
}

/// The harness's own, with the command's on top.
std::vector<std::string> worker_environment(const WorkerCommand& command, const SanitizerRuntime& runtime) {
  // A thread pool that spins between calls would take the processors that the harness needs then. And on a
  // shared machine, one that spins for a thread that is off its processor takes many times as long.
  std::vector<std::string> settings{"OMP_WAIT_POLICY=PASSIVE", "OPENBLAS_THREAD_TIMEOUT=4"};
  // Or JAX would take three quarters of the GPU's memory as it starts, and a second worker would find none.
  settings.emplace_back("XLA_PYTHON_CLIENT_PREALLOCATE=false");
  settings.push_back(fmt::format("{}={}", guard_pages_variable, (support_directory() / "guard-pages.so").string()));
  settings.push_back("KERNCHECK_DEVICE_CLOCK=" + (support_directory() / "cuda-memory.so").string());
  settings.push_back(fmt::format("{}={}", device_passes_variable, (support_directory() / "device-passes.so").string()));
  // Python's own allocator looks like a fault to valgrind, and hides those that are.
  if (!command.debugger.empty()) settings.emplace_back("PYTHONMALLOC=malloc");
  if (wants_exact_allocations(command)) {
    // The frameworks' pools would put the tensors into one allocation again.
    settings.insert(settings.end(), {fmt::format("{}=1", exact_allocations_variable),
                                     "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "XLA_PYTHON_CLIENT_ALLOCATOR=platform"});
  }
  const auto put = [&](const std::string& setting) {
    const std::string key = setting.substr(0, setting.find('=')) + '=';
    std::erase_if(settings, [&](const std::string& earlier) { return earlier.starts_with(key); });
    settings.push_back(setting);
  };
  for (char** setting = environ; *setting != nullptr; ++setting) put(*setting);
  if (const std::optional<std::string> threads = worker_variable(threads_variable, command.environment)) {
    for (const std::string_view name : library_thread_variables) put(fmt::format("{}={}", name, *threads));
  }
  std::ranges::for_each(command.environment, put);
  put(fmt::format("{}=1", stack_log::variable));
  std::ranges::for_each(sanitizer_settings(command), put);
  if (!runtime.library.empty()) put(preload_setting(runtime, command));
  return settings;
}

/// What a worker is given.
struct Inheritance {
  int socket;
  int arena;
  int output;
  int stack_log;
  ProcessMark mark;
  /// Under a debugger, it has the harness's terminal in place of `output`.
  bool shares_terminal;
  bool has_fixed_addresses = false;
};

/// Runs in the child of a vfork, so it makes system calls and nothing else.
[[noreturn]] void become_worker(char** argv, char** envp, const Inheritance& given) {
  mark_this_process(given.mark);
  // In a process group of its own, the worker does not get the terminal's Ctrl-C, which would look like a crash.
  if (!given.shares_terminal) setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (given.has_fixed_addresses) personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  const std::array<std::pair<int, int>, 6> wiring{
      {{given.shares_terminal ? STDIN_FILENO : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO},
       {given.shares_terminal ? STDOUT_FILENO : given.output, STDOUT_FILENO},
       {given.shares_terminal ? STDERR_FILENO : given.output, STDERR_FILENO},
       {given.socket, worker_socket_descriptor},
       {given.arena, worker_arena_descriptor},
       {given.stack_log, stack_log::descriptor}}};
  // A source may have the number of another's target, so all are first copied out of the way.
  std::array<int, wiring.size()> copies{};
  for (size_t i = 0; i < wiring.size(); ++i) copies[i] = fcntl(wiring[i].first, F_DUPFD_CLOEXEC, wiring.size());
  for (size_t i = 0; i < wiring.size(); ++i) dup2(copies[i], wiring[i].second);

  execvpe(argv[0], argv, envp);
  for (const char* text : std::array<const char*, 4>{"cannot start ", argv[0], ": ", strerrordesc_np(errno)}) {
    std::ignore = write(STDERR_FILENO, text, std::strlen(text));
  }
  _exit(127);
}

std::array<FileDescriptor, 2> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot create a socket");
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

pid_t start_process(const WorkerCommand& command, Inheritance given) {
  std::vector<std::string> arguments = command.debugger;
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  // A debugger has been told how to load the runtime, and must not get it itself.
  const SanitizerRuntime runtime = command.debugger.empty() ? sanitizer_runtime(command) : SanitizerRuntime{};
  // Before GCC 14 and Clang 17, AddressSanitizer crashes at random as it starts, where Linux randomises 32 bits.
  given.has_fixed_addresses = runtime.checks_addresses;
  std::vector<std::string> environment = worker_environment(command, runtime);
  std::vector<char*> argv = null_terminated(arguments);
  std::vector<char*> envp = null_terminated(environment);
  const ScopedAffinity pinned(worker_variable(processors_variable, command.environment).value_or(""));
  // fork would copy the page tables of large tensors each time, and posix_spawn cannot tie the worker's life to ours.
  const pid_t pid = vfork();
  if (pid < 0) throw_errno("cannot start a worker");
  if (pid == 0) become_worker(argv.data(), envp.data(), given);
  return pid;
}

}  // namespace

WorkerProcess::WorkerProcess(const WorkerCommand& command, int arena_descriptor, int log_descriptor)
    : crash_watch_(std::make_unique<CrashWatch>(command, log_descriptor)) {
  if (!command.debugger.empty())
    debugger_ = std::make_unique<DebuggerSession>(command, arena_descriptor, crash_watch_->descriptor());
  mark_ = new_process_mark();
  auto [own_end, workers_end] = make_socket_pair();
  socket_ = std::move(own_end);
  channel_ = LineChannel(socket_.get());
  lifeline_ = make_socket_pair();
  pid_ = start_process(command, {workers_end.get(), arena_descriptor, log_descriptor, crash_watch_->descriptor(), mark_,
                                 debugger_ != nullptr});
  for (const FileDescriptor& end : lifeline_) {
    fcntl(end.get(), F_SETOWN, -pid_);
    fcntl(end.get(), F_SETSIG, SIGKILL);
    fcntl(end.get(), F_SETFL, O_ASYNC);
  }
}

WorkerProcess::~WorkerProcess() {
  resume();
  shutdown(socket_.get(), SHUT_RDWR);
  // A debugger ends when its user has done.
  while (debugger_ && interrupting_signal() == 0 && !ending(0s)) std::this_thread::sleep_for(10ms);
  if (is_idle_ && !debugger_) std::ignore = ending(time_to_exit);
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  if (debugger_) debugger_->note_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  end_marked_processes(mark_);
}

void WorkerProcess::pause() {
  if (!std::exchange(is_paused_, true)) kill(-pid_, SIGSTOP);
}

void WorkerProcess::resume() {
  if (std::exchange(is_paused_, false)) kill(-pid_, SIGCONT);
}

WorkerProcess::Answer WorkerProcess::exchange(std::string request, Seconds limit, Seconds grace,
                                              const Progress& progress) {
  throw_if_interrupted();
  resume();
  is_idle_ = false;
  constexpr auto period = 50ms;
  if (const auto now = std::chrono::steady_clock::now(); now - last_reaped_ > period) {
    reap_marked_orphans(mark_, pid_);
    last_reaped_ = now;
  }
  StallMeter wait(pid_, period);
  if (debugger_) debugger_->remember(request);
  channel_.send(std::move(request));
  for (int64_t farthest = 0;;) {
    if (std::optional<std::string> line = channel_.receive(period)) {
      if (debugger_ && debugger_->send_next(channel_)) continue;
      is_idle_ = true;
      crash_watch_->note_answer();
      const bool is_late = wait.elapsed() > limit + period && (grace == Seconds{} || !wait.is_overdue(limit));
      return {CallStatus::ok, std::move(*line), !debugger_ && is_late};
    }
    // Asked even while the socket is open, as a child of the worker may be what holds it open.
    const std::optional<std::string> how = ending(channel_.is_closed() ? time_to_exit : 0s);
    throw_if_interrupted();
    if (how || channel_.is_closed()) return crash_watch_->crash(how.value_or("the worker closed its socket"));
    if (debugger_) {
      debugger_->follow_restart(channel_);
    } else if (const int64_t now = progress ? progress() : 0; now > farthest) {
      farthest = now;
      wait = StallMeter(pid_, period);
    } else if (wait.is_overdue(limit + grace)) {
      return crash_watch_->hang(pid_, fmt::format("no answer within {:.3g} s", (limit + grace).count()));
    }
  }
}

std::optional<std::string> WorkerProcess::ending(Seconds patience) const {
  for (const auto start = std::chrono::steady_clock::now();; std::this_thread::sleep_for(200us)) {
    // Not reaped here, so that the pid cannot be reused before the destructor signals it.
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
      if (info.si_code == CLD_EXITED) return fmt::format("the worker exited with status {}", info.si_status);
      return fmt::format("the worker died of signal {} ({})", info.si_status, strsignal(info.si_status));
    }
    if (std::chrono::steady_clock::now() - start >= patience) return std::nullopt;
  }
}

}  // namespace kerncheck
