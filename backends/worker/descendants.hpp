#pragma once

#include <sys/types.h>

#include <cstdint>

// Ending all that a worker has started, also what has left its process group, its session and its parent.
namespace kerncheck {

/// A number that a worker gives itself, and that every process below it inherits. No other process has it.
using ProcessMark = uint64_t;

/// The first call also makes the harness the parent of orphans, so that it can reap them, and starts a watchdog that
/// ends every marked process if the harness is killed.
ProcessMark new_process_mark();

/// Only makes system calls, so the child of a vfork may call it.
void mark_this_process(ProcessMark mark);

/// Reaps orphans with the mark that have ended by themselves. The `worker` is left to its owner.
void reap_marked_orphans(ProcessMark mark, pid_t worker);

/// Kills and reaps all that have the mark.
void end_marked_processes(ProcessMark mark);

}  // namespace kerncheck
