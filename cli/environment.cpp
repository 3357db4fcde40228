#include "cli/environment.hpp"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <cstdio>
#include <fstream>
#include <memory>

#include "reports/fingerprint.hpp"
#include "reports/plain_text.hpp"
#include "reports/private_values.hpp"
#include "reports/records/settings.hpp"
#include "reports/shard_set.hpp"

namespace kerncheck {
namespace {

std::string& command_line() {
  static std::string text = "kerncheck";
  return text;
}

std::string git_commit() {
  // NOLINTNEXTLINE(cert-env33-c): the command is a constant
  std::FILE* git = popen("git rev-parse --verify -q HEAD 2>/dev/null", "r");
  if (git == nullptr) return "";
  std::array<char, 80> line{};
  const std::string commit = std::fgets(line.data(), line.size(), git) != nullptr ? line.data() : "";
  pclose(git);
  return commit.substr(0, commit.find('\n'));
}

std::string fingerprint_of_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string fingerprint;
  for (std::string piece(size_t{1} << 20U, '\0'); file.read(piece.data(), std::ssize(piece)).gcount() > 0;)
    fingerprint =
        fingerprint_of(fingerprint.append(fingerprint_of({piece.data(), static_cast<size_t>(file.gcount())})));
  return fingerprint;
}

}  // namespace

void remember_command_line(int argc, char** argv) {
  if (argc > 1) command_line() += " " + shown_command({argv + 1, argv + argc});
}

Environment current_environment() {
  utsname system{};
  uname(&system);
  return {.kerncheck_version = KERNCHECK_VERSION,
          .git_commit = git_commit(),
          .started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
          .system = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
          .command = command_line()};
}

void record_settings(const std::vector<std::string>& settings, Environment& environment) {
  environment.backend_env = shown_settings(settings);
  environment.backend_env_digest = digest_of_values(settings);
}

void record_builds(const std::vector<WorkerCommand>& workers, Environment& environment) {
  environment.plan[std::string(own_build_key)] = fingerprint_of_file("/proc/self/exe");
  std::vector<std::string> builds;
  for (const WorkerCommand& worker : workers) {
    // The last argument is the plugin, the script or the program. Machines may differ in their interpreters.
    builds.push_back(fingerprint_of_file(worker.arguments.back()));
    if (&worker != workers.data())
      environment.plan["digests of the other backends' variables"] += digest_of_values(worker.environment);
  }
  environment.plan["build of the backend"] = joined(builds, ", ");
}

}  // namespace kerncheck
