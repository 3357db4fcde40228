#pragma once

#include "reports/stored_report.hpp"

namespace kerncheck {

/// In the plan of a shard: the fingerprint of the kerncheck that ran it.
constexpr std::string_view own_build_key = "build of kerncheck";

/// Reads the reports of all shards of one run, and gives them in order. Throws an InputError that names the files that
/// do not belong together, or the shards that are missing.
std::vector<StoredReport> read_shards(const std::vector<std::string>& paths);

/// That of the whole run: the first shard's, with the earliest start and every device.
Environment merged_environment(const std::vector<StoredReport>& shards, const std::string& command);

/// The `stopped_because` of the whole run, which names the shards that are incomplete, if any are.
std::optional<std::string> merged_stop(const std::vector<StoredReport>& shards);

PerformanceReport merge_performance_shards(const std::vector<StoredReport>& shards, const std::string& command);

}  // namespace kerncheck
