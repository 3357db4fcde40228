#pragma once

#include "backends/worker/locate.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

void remember_command_line(int argc, char** argv);

/// What a report says of this machine, this moment and the git checkout that the command runs in.
Environment current_environment();
/// Records what may be shown of the settings of --backend-env.
void record_settings(const std::vector<std::string>& settings, Environment& environment);
/// For a shard: adds the fingerprints of kerncheck and of the backends' files to its plan.
void record_builds(const std::vector<WorkerCommand>& workers, Environment& environment);

}  // namespace kerncheck
