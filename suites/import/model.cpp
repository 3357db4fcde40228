#include "suites/import/readers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "backends/worker/locate.hpp"
#include "backends/worker/posix.hpp"
#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/text_file.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

/// Gives the wait status. What the program prints goes to standard error, as standard output may be the suite.
int run_to_end(std::vector<std::string> arguments, int inherited) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& text) { return text.data(); });
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start Python");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(inherited, F_SETFD, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(argv[0], argv.data());
    _exit(127);
  }
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) kill(pid, SIGKILL);
  throw_if_interrupted();
  return status;
}

void add_listed_layer(const Json& entry, const std::string& place, Workload& workload) {
  if (const Json* why = find_key(entry, "left_out")) throw InputError(read_string(*why, "left_out"));
  Case layer = case_from_json(required_key(entry, "case"));
  layer.name = read_string(required_key(entry, "name"), "name");
  const Dims y_shape = shape_of(layer, Role::y);
  if (const Json* seen = find_key(entry, "y_shape"); seen != nullptr && *seen != Json(y_shape)) {
    throw InputError(fmt::format("the framework gives the output the shape {}, but its case would have [{}]",
                                 excerpt(to_text(*seen)), fmt::join(y_shape, ",")));
  }
  workload.add_layer(layer, {Pass::forward});
  if (const Json* how = find_key(entry, "simplified")) workload.simplify(place, read_string(*how, "simplified"));
}

}  // namespace

void read_layer_list(std::string_view text, const std::string& source, Workload& workload) {
  const Json list = parse_json(text);
  if (const Json* error = find_key(list, "error")) throw InputError(read_string(*error, "error"));
  for (const Json& note : required_key(list, "notes")) workload.note(source + ": " + read_string(note, "a note"));
  for (const Json& entry : required_key(list, "layers")) {
    const std::string place = fmt::format("{}: {}", source, excerpt(read_string(required_key(entry, "name"), "name")));
    try {
      add_listed_layer(entry, place, workload);
    } catch (const InputError& error) {
      workload.leave_out(place, error.what());
    }
  }
}

void read_model(const std::string& source, const std::vector<std::string>& arguments, Workload& workload) {
  const std::string script = support_directory() / "python/import_model.py";
  try {
    const FileDescriptor answer = make_memory_file("kerncheck-layers");
    const std::string answer_path = fmt::format("/proc/self/fd/{}", answer.get());
    // The interpreter is the one that a Python backend would get.
    std::vector<std::string> command{locate_backend("python:" + script).arguments[0], "-B", script, answer_path};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const int status = run_to_end(command, answer.get());
    const std::string text = read_text_file(answer_path);
    if (text.empty()) {
      throw InputError(
          WIFSIGNALED(status)
              ? fmt::format("{} died of signal {} while reading it", command[0], WTERMSIG(status))
              : fmt::format("{} exited with status {} before it was read", command[0], WEXITSTATUS(status)));
    }
    read_layer_list(text, source, workload);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

}  // namespace kerncheck
