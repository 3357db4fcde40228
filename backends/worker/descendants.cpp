// The mark is the soft limit on file locks, which Linux has not enforced since 2.4. Unlike a process group, a variable
// or a descriptor, it survives setsid, a double fork, an empty environment and the closing of every file. Parentage
// alone would not do: the harness has other children, and is not there to ask after SIGKILL.
#include "backends/worker/descendants.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <random>
#include <set>
#include <thread>

#include "backends/worker/posix.hpp"

namespace kerncheck {
namespace {

/// The low bits of a mark count the workers of a run. The others are the run's own, drawn at random.
constexpr ProcessMark marks_of_a_run = ProcessMark{1} << 20U;

ProcessMark mark_of(pid_t pid) {
  rlimit limit{};
  return prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) == 0 ? limit.rlim_cur : 0;
}

/// Those with one of `count` marks from `first` on. It looks again until it finds no new one, as they may be forking.
std::set<pid_t> kill_marked(ProcessMark first, ProcessMark count) {
  std::set<pid_t> killed;
  for (size_t before = SIZE_MAX; before != killed.size();) {
    before = killed.size();
    const std::unique_ptr<DIR, int (*)(DIR*)> processes(opendir("/proc"), closedir);
    if (!processes) break;
    while (const dirent* entry = readdir(processes.get())) {
      const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
      if (pid > 0 && mark_of(pid) - first < count && kill(pid, SIGKILL) == 0) killed.insert(pid);
    }
  }
  return killed;
}

/// A child of the harness that waits for it to end, however it does.
class Watchdog {
 public:
  Watchdog() {
    std::random_device random;
    first_mark_ = ((ProcessMark{random()} << 30U ^ random()) | ProcessMark{1} << 62U) & ~(marks_of_a_run - 1);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot create a pipe");
    const FileDescriptor watched(ends[0]);
    lifeline_ = FileDescriptor(ends[1]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_ = fork();
    if (pid_ < 0) throw_errno("cannot start the workers' watchdog");
    if (pid_ == 0) watch(watched.get());
  }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  ~Watchdog() {
    std::ignore = write(lifeline_.get(), "", 1);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  ProcessMark next_mark() { return first_mark_ + workers_++ % marks_of_a_run; }

 private:
  [[noreturn]] void watch(int watched) const {
    // What kills the harness by its group or by its name must miss this process.
    setsid();
    prctl(PR_SET_NAME, "worker-watchdog");
    // Nor may it hold open a pipe that someone reads the harness's output from.
    dup2(watched, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) {
    }
    kill_marked(first_mark_, marks_of_a_run);
    _exit(0);
  }

  ProcessMark first_mark_ = 0;
  std::atomic<ProcessMark> workers_{0};
  FileDescriptor lifeline_;
  pid_t pid_ = 0;
};

}  // namespace

ProcessMark new_process_mark() {
  static Watchdog watchdog;
  return watchdog.next_mark();
}

void mark_this_process(ProcessMark mark) {
  rlimit limit{};
  getrlimit(RLIMIT_LOCKS, &limit);
  limit.rlim_cur = mark;
  setrlimit(RLIMIT_LOCKS, &limit);
}

void reap_marked_orphans(ProcessMark mark, pid_t worker) {
  while (true) {
    siginfo_t ended{};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid == 0 || ended.si_pid == worker || mark_of(ended.si_pid) != mark) return;
    waitpid(ended.si_pid, nullptr, WNOHANG);
  }
}

void end_marked_processes(ProcessMark mark) {
  using namespace std::chrono_literals;
  std::set<pid_t> dying = kill_marked(mark, 1);
  // Each becomes our child once its parent is dead. One that is stuck in a driver is not waited for.
  for (const auto end = std::chrono::steady_clock::now() + 2s; !dying.empty() && std::chrono::steady_clock::now() < end;
       std::this_thread::sleep_for(200us))
    std::erase_if(dying, [&](pid_t pid) { return mark_of(pid) != mark || waitpid(pid, nullptr, WNOHANG) == pid; });
}

}  // namespace kerncheck
