#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "backends/worker/worker_process.hpp"

namespace kerncheck {

struct ChildCommand {
  std::vector<std::string> arguments;
  std::filesystem::path folder = ".";
  /// If set, all output is added to this file as it comes.
  std::filesystem::path log;
  std::optional<Seconds> limit;
  /// False for what must finish even after Ctrl-C.
  bool is_interruptible = true;
};

struct ChildResult {
  /// 128 + N after signal N.
  int status = 0;
  bool timed_out = false;
  /// Without a log: standard output and standard error, less their last line break.
  std::string output;
  std::string errors;
};

/// Runs a program to its end. On Ctrl-C, ends it with all that it started, and throws Interrupted.
ChildResult run_child(const ChildCommand& command);

}  // namespace kerncheck
