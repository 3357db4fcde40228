#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

void remember_command_line(int argc, char** argv);

/// What a report says of this machine, this moment and the git checkout that the command runs in.
Environment current_environment();

}  // namespace kerncheck
