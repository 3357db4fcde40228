// The share of the machine that this job may use, which under Slurm or in a container is less than all of it.
#pragma once

#include <cstdint>
#include <filesystem>

namespace kerncheck {

/// The processors that the affinity mask leaves, or fewer under a cgroup's quota. `root` holds proc/ and sys/.
int64_t usable_cores(const std::filesystem::path& root = "/");
/// In bytes: the machine's memory, or less under a cgroup's limit.
double usable_memory(const std::filesystem::path& root = "/");
/// The most that this process has had in memory, in bytes. getrusage would give the peak of the program that started
/// it, if that was higher.
int64_t peak_resident_bytes();

}  // namespace kerncheck
