#include "hunt/bisect/criterion.hpp"

#include <fmt/format.h>

#include "reports/atomic_file.hpp"

namespace kerncheck {

ChildResult run_kerncheck(const Build& build, const Subject& subject, std::vector<std::string> arguments) {
  const std::filesystem::path log = build.file(fmt::format("-{}.log", arguments[0]));
  arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  arguments.push_back(fmt::format("--timeout={:f}", subject.timeout.count()));
  if (!subject.algorithm.empty()) arguments.push_back("--algo=" + subject.algorithm);
  ChildResult result = run_child({arguments, build.folder});
  write_atomically(log, result.output + "\n" + result.errors + "\n");
  if (result.status <= 1) return result;
  constexpr std::string_view prefix = "kerncheck: ";
  const size_t message = result.errors.find(prefix);
  const std::string cause = message != std::string::npos ? result.errors.substr(message + prefix.size())
                                                         : result.output.substr(result.output.rfind('\n') + 1);
  throw Untestable(fmt::format("{}; see {}", cause.substr(0, cause.find('\n')), log.string()));
}

}  // namespace kerncheck
